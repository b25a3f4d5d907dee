/// <reference lib="esnext.disposable" preserve="true" />

// Reads the service's record of events.

import { setTimeout as sleep } from "node:timers/promises";

import { ServiceUnavailableError } from "./errors.ts";
import { readEvents } from "./events.ts";
import type { operations } from "./openapi.ts";
import type { Call, Transport } from "./transport.ts";
import type { EventType, RecordedEvent } from "./types.ts";

type Page = operations["listEvents"]["responses"][200]["content"]["application/json"];
type Line = operations["followEvents"]["responses"][200]["content"]["application/x-ndjson"];
type Query = NonNullable<Call["query"]>;

const PAGE_SIZE = 1000;
const RECONNECT_DELAY_MS = 200;

export interface EventFilter {
  /** A name or an id, which still answer after a stop. */
  sandbox?: string;
  types?: EventType[];
  /** For the administrator, who otherwise gets every tenant's. */
  owner?: string;
  /** The id of the key that acted. */
  key?: string;
  since?: Date;
}

export interface ListEventsOptions extends EventFilter {
  until?: Date;
  /** Only the last so many. */
  last?: number;
}

export interface FollowEventsOptions extends EventFilter {
  /** The id of the last event that you have. */
  cursor?: string;
  signal?: AbortSignal;
}

function queryOf({ types, since, ...rest }: EventFilter): Query {
  return { ...rest, type: types, since: since?.toISOString() };
}

/** Reads backwards, so that `last` needs no more than that many. */
export async function listEvents(
  transport: Transport,
  { until, last = Infinity, ...filter }: ListEventsOptions,
): Promise<RecordedEvent[]> {
  const query: Query = { ...queryOf(filter), until: until?.toISOString(), order: "newest" };
  const found: RecordedEvent[] = [];
  while (found.length < last) {
    query.limit = Math.min(last - found.length, PAGE_SIZE);
    const page = await transport.json<Page>({ method: "GET", path: ["events"], query });
    found.push(...page.events);
    if (!page.nextCursor) break;
    query.cursor = page.nextCursor;
  }
  return found.reverse();
}

/** Goes on from the last event when a stream breaks. The transport waits out a restart. */
async function* follow(
  transport: Transport,
  query: Query,
  signal: AbortSignal,
): AsyncGenerator<Line, never> {
  for (let background = false; ; background = true) {
    const call: Call = { method: "GET", path: ["events", "stream"], query, signal, background };
    const chunks = await transport.stream(call);
    let hasStarted = false;
    try {
      for await (const line of readEvents<Line>(chunks, "the events")) {
        hasStarted = true;
        query.cursor = line.event?.id ?? line.cursor ?? query.cursor;
        yield line;
      }
    } catch (error) {
      if (!(error instanceof ServiceUnavailableError) || !hasStarted) throw error;
    }
    await sleep(RECONNECT_DELAY_MS);
    signal.throwIfAborted();
  }
}

/** Iterate for the events as they happen, and close it when you are done. */
export class EventFollower implements AsyncIterable<RecordedEvent>, Disposable {
  readonly #lines: AsyncGenerator<Line, never>;
  readonly #closing: AbortController;

  private constructor(lines: AsyncGenerator<Line, never>, closing: AbortController) {
    this.#lines = lines;
    this.#closing = closing;
  }

  /** @internal */
  static async start(transport: Transport, options: FollowEventsOptions): Promise<EventFollower> {
    const { cursor, signal: given, ...filter } = options;
    const closing = new AbortController();
    const signal = AbortSignal.any([closing.signal, ...(given ? [given] : [])]);
    const lines = follow(transport, { ...queryOf(filter), cursor }, signal);
    await lines.next();
    return new EventFollower(lines, closing);
  }

  /** Leaving the loop closes the follower. */
  async *[Symbol.asyncIterator](): AsyncGenerator<RecordedEvent> {
    try {
      for await (const { event } of this.#lines) if (event) yield event;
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
