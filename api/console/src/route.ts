import { Store } from "./store.ts";

/** The fragment holds it, as in #/sandboxes/ID/files?path=/etc */
export interface Route {
  segments: string[];
  query: URLSearchParams;
}

function currentRoute(): Route {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { segments: path.split("/").slice(1), query: new URLSearchParams(query.join("?")) };
}

export const route = new Store(currentRoute());

addEventListener("hashchange", () => route.set(currentRoute()));

export function href(path: string, query: Record<string, string> = {}): string {
  const fields = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${path}${fields && "?"}${fields.replaceAll("%2F", "/")}`;
}

export function go(address: string): void {
  location.hash = address;
}

/** Changes some of this page's query. An empty value removes its field. */
export function setQuery(changes: Record<string, string>): void {
  const { segments, query } = currentRoute();
  go(href(segments.join("/"), { ...Object.fromEntries(query), ...changes }));
}
