// One HTTP request and its response, with no retry.

import http from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import { pipeline } from "node:stream/promises";

import type { Address } from "./address.ts";
import { ServiceUnavailableError } from "./errors.ts";

export type Content = string | Uint8Array | AsyncIterable<Uint8Array | string>;

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** The segments after /v1, unescaped. */
  path: (string | number)[];
  query?: Record<string, string | number | boolean | string[] | undefined>;
  json?: object;
  /** An iterable can be sent only once. A function gives a new one for each attempt. */
  content?: Content | (() => Content);
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

// Idle connections are dropped well before the service, or a proxy, would drop them.
const POOLING = { keepAlive: true, timeout: 30_000 };
const plainAgent = new http.Agent(POOLING);
const tlsAgent = new https.Agent(POOLING);

export function canSendAgain({ content }: Request): boolean {
  return typeof content !== "object" || content instanceof Uint8Array;
}

export function target({ path, query = {} }: Request): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `${name}=${encodeURIComponent(value)}`),
  );
  const search = pairs.length > 0 ? `?${pairs.join("&")}` : "";
  return `/v1/${path.map(encodeURIComponent).join("/")}${search}`;
}

export function connectionError(address: Address, cause: unknown, connected: boolean): Error {
  const { message, code } = cause as NodeJS.ErrnoException;
  const settings = address.connection.protocol === "https:" ? " and HUTCH_CA_FILE" : "";
  const failure = connected ? "lost the connection to" : "cannot reach";
  return new ServiceUnavailableError(
    `${failure} the Hutch service at ${address.url} (${message || code}); ` +
      `start \`hutch serve\` there, or check HUTCH_URL${settings}`,
    { cause, mayHaveArrived: connected },
  );
}

function sendBody(outgoing: http.ClientRequest, content: Content, fail: (e: Error) => void): void {
  if (typeof content === "string" || content instanceof Uint8Array) {
    outgoing.end(content);
    return;
  }
  // If the content's source fails, the caller gets that error as it is. A failure of the connection
  // is reported by the request's own "error" event.
  async function* source(): AsyncIterable<Uint8Array | string> {
    try {
      yield* content as AsyncIterable<Uint8Array | string>;
    } catch (error) {
      fail(error as Error);
      throw error;
    }
  }
  pipeline(source, outgoing).catch(() => {});
}

/** Resolves once the response's head has come. After a 101, its `socket` is the caller's. */
export function exchange(address: Address, request: Request): Promise<http.IncomingMessage> {
  const { method, json, signal } = request;
  const isTls = address.connection.protocol === "https:";
  const type = json ? "application/json" : "application/octet-stream";
  const content = json ? JSON.stringify(json) : (request.content ?? "");
  return new Promise((resolve, reject) => {
    let connected = false;
    const outgoing = (isTls ? https : http).request({
      ...address.connection,
      agent: isTls ? tlsAgent : plainAgent,
      method,
      path: address.basePath + target(request),
      headers: { ...address.headers, "content-type": type, ...request.headers },
      signal,
    });
    // The body waits for the connection, so that a request which never left can be sent again.
    const send = (): void => {
      connected = true;
      sendBody(outgoing, typeof content === "function" ? content() : content, reject);
    };
    outgoing.on("socket", (socket) => {
      if (outgoing.reusedSocket) send();
      else socket.once(isTls ? "secureConnect" : "connect", send);
    });
    outgoing.on("error", (error) => {
      reject(
        signal?.aborted ? (signal.reason as Error) : connectionError(address, error, connected),
      );
    });
    outgoing.on("response", (response) => {
      // An answer that comes before the whole body has gone ends the upload.
      response.once("end", () => outgoing.writableFinished || outgoing.destroy());
      resolve(response);
    });
    outgoing.on("upgrade", (response: http.IncomingMessage, socket: Socket, early: Buffer) => {
      socket.unshift(early);
      resolve(response);
    });
  });
}

/** A response's body, with Hutch's own error if it breaks off. */
export async function* bodyOf(
  address: Address,
  response: http.IncomingMessage,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  try {
    yield* response as AsyncIterable<Uint8Array>;
  } catch (error) {
    signal?.throwIfAborted();
    throw connectionError(address, error, true);
  }
}
