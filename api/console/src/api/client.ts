import { ApiError } from "./errors.ts";
import { endSession, session } from "./session.ts";
import type { Method, Options, Path, Reply, Schemas } from "./types.ts";
import { formatUrl, type UrlParts } from "./url.ts";

const MAX_RETRIES = 3;
// A guest decides how long the listing of a folder is.
const MAX_JSON_LENGTH = 32 << 20;

/** Makes a request, and throws an ApiError unless it succeeds. */
export async function send<M extends Method, P extends Path<M>>(
  method: M,
  path: P,
  options?: Options<M, P>,
): Promise<Response> {
  const token = options?.token ?? session.value.token;
  const headers = new Headers({ Authorization: `Bearer ${token}` });
  if (options?.json) headers.set("Content-Type", "application/json");
  for (let retries = 0; ; retries++) {
    const response = await fetch(formatUrl(path, (options ?? {}) as UrlParts), {
      method: method.toUpperCase(),
      headers,
      body: options?.bytes ?? JSON.stringify(options?.json),
      signal: options?.signal,
      cache: "no-store",
    });
    if (response.ok) return response;
    const error = await ApiError.from(response);
    if (error.status === 401 && token === session.value.token) {
      endSession("Your session has ended, or its key was revoked. Sign in again.");
    }
    // The service sends this only when it has done nothing.
    const seconds = response.headers.get("Retry-After");
    if (seconds === null || retries === MAX_RETRIES) throw error;
    await new Promise((resolve) => setTimeout(resolve, Number(seconds) * 1000));
  }
}

async function* pieces(response: Response): AsyncGenerator<string> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) return;
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      yield piece.value;
    }
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

/** Calls a route that answers with JSON, or with nothing. */
export async function call<M extends Method, P extends Path<M>>(
  method: M,
  path: P,
  options?: Options<M, P>,
): Promise<Reply<M, P>> {
  const response = await send(method, path, options);
  let text = "";
  for await (const piece of pieces(response)) {
    text += piece;
    if (text.length > MAX_JSON_LENGTH) {
      throw new Error("The answer is too long for the console. Use the hutch command.");
    }
  }
  const reply: unknown = text ? JSON.parse(text) : undefined;
  // See "Late answers" in docs/api.md.
  if (response.headers.has("Hutch-Late-Answer") && isProblem(reply)) throw new ApiError(reply);
  return reply as Reply<M, P>;
}

function isProblem(reply: unknown): reply is Schemas["Problem"] {
  return reply instanceof Object && "code" in reply && "detail" in reply;
}

/** Calls a route that answers with one event a line. It throws the `error` event. */
export async function* stream<M extends Method, P extends Path<M>>(
  method: M,
  path: P,
  options?: Options<M, P>,
): AsyncGenerator<Reply<M, P, "application/x-ndjson">> {
  let rest = "";
  for await (const piece of pieces(await send(method, path, options))) {
    const lines = (rest + piece).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const event = JSON.parse(line) as { error?: Schemas["Problem"] };
      if (event.error) throw new ApiError(event.error);
      yield event as Reply<M, P, "application/x-ndjson">;
    }
  }
}
