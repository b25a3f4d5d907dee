type Value = string | number | boolean;

export interface UrlParts {
  path?: Record<string, Value>;
  query?: Record<string, Value | Value[] | undefined>;
  file?: string;
}

function segment(value: Value | undefined): string {
  // A browser resolves these even when they are escaped. A guest chooses its processes' ids, and
  // with ".." could turn the DELETE of a process into that of its sandbox.
  if (value === "." || value === "..") {
    throw new Error(`A browser cannot ask for “${value}”. Use the hutch command for this one.`);
  }
  return encodeURIComponent(value ?? "");
}

function escapeByte(byte: string): string {
  return `%${byte.charCodeAt(0).toString(16).padStart(2, "0")}`;
}

/** Fills in one of the OpenAPI document's paths. Empty values are left out of the query. */
export function formatUrl(template: string, { path = {}, query = {}, file }: UrlParts): string {
  const fields = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []]
      .flat()
      .filter((value) => value !== "")
      .map((value) => `${name}=${encodeURIComponent(value)}`),
  );
  if (file !== undefined) fields.push(`path=${file.replace(/[^\w./-]/g, escapeByte)}`);
  const filled = template.replace(/\{(\w+)\}/g, (_, name: string) => segment(path[name]));
  return fields.length > 0 ? `${filled}?${fields.join("&")}` : filled;
}
