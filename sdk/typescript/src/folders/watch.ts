/// <reference lib="esnext.disposable" preserve="true" />

import { readEvents } from "../events.ts";
import type { Guest } from "../guest.ts";
import type { components } from "../openapi.ts";
import type { Change } from "../types.ts";

type WatchEvent = components["schemas"]["WatchEvent"];

export interface WatchOptions {
  /** What to leave out, each as a line of a .gitignore. */
  exclude?: string[];
  /** True by default. */
  recursive?: boolean;
  user?: string;
  signal?: AbortSignal;
}

/** Iterate for the changes since it was made. Until it is closed, the sandbox is not idle. */
export class Watch implements AsyncIterable<Change>, Disposable {
  readonly #events: AsyncGenerator<WatchEvent, never>;
  readonly #closing: AbortController;

  private constructor(events: AsyncGenerator<WatchEvent, never>, closing: AbortController) {
    this.#events = events;
    this.#closing = closing;
  }

  static async start(guest: Guest, path: string, options: WatchOptions): Promise<Watch> {
    const { signal: given, ...query } = options;
    const closing = new AbortController();
    const signal = AbortSignal.any([closing.signal, ...(given ? [given] : [])]);
    const route = { method: "GET" as const, path: ["folder", "watch"] };
    const chunks = await guest.stream({ ...route, query: { ...query, path }, signal });
    const events = readEvents<WatchEvent>(chunks, "the watch");
    await events.next();
    return new Watch(events, closing);
  }

  /** Leaving the loop closes the watch. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Change> {
    try {
      for await (const event of this.#events) if (event.type === "change") yield event.change;
    } catch (error) {
      if (!this.#closing.signal.aborted) throw error;
    }
  }

  close(): void {
    this.#closing.abort();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
