import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { type Address, startLocalService } from "./address.ts";
import { ServiceUnavailableError } from "./errors.ts";
import { bodyOf, connectionError, exchange, type Request, target } from "./exchange.ts";
import { errorOf, type Problem } from "./problem.ts";
import type { Renewals } from "./renewals.ts";

export interface Call extends Request {
  /** Whether the call is safe to repeat. A GET always is. */
  repeatable?: boolean;
  /** The SDK's own call, which must not start a service that the user has shut down. */
  background?: boolean;
}

// Long enough for a service to restart.
const RETRY_FOR_MS = 30_000;
const LONGEST_DELAY_MS = 1_000;

/** Calls a service, and retries across its restarts where that is safe. */
export class Transport {
  readonly address: Address;
  // Until the service has answered once, a failure is more likely a wrong address than a restart.
  #hasAnswered = false;

  constructor(address: Address) {
    this.address = address;
  }

  json<T = void>(call: Call): Promise<T> {
    return this.#retrying(call, async () => {
      const body = await text(bodyOf(this.address, await this.#send(call), call.signal));
      return (body ? JSON.parse(body) : undefined) as T;
    });
  }

  /** As `json`, for a POST that takes leases. */
  jsonThrough<T>(renewals: Renewals, call: Call): Promise<T> {
    return this.#retrying(call, async () => {
      const outcome = await renewals.obtain(target(call), call.json, call.signal);
      if ("failure" in outcome) {
        throw connectionError(this.address, outcome.failure, outcome.connected);
      }
      if (outcome.status >= 300)
        throw this.#refusal(outcome.status, outcome.contentType, outcome.body);
      this.#hasAnswered = true;
      return JSON.parse(outcome.body) as T;
    });
  }

  async stream(call: Call): Promise<AsyncGenerator<Uint8Array>> {
    const response = await this.#retrying(call, () => this.#send(call));
    return bodyOf(this.address, response, call.signal);
  }

  /** Opens a raw TCP connection through an HTTP upgrade. */
  async upgrade(path: Call["path"]): Promise<Socket> {
    const headers = { connection: "Upgrade", upgrade: "tcp" };
    const response = await this.#send({ method: "GET", path, headers });
    return response.socket;
  }

  async #send(call: Call): Promise<IncomingMessage> {
    const response = await exchange(this.address, call);
    const status = response.statusCode ?? 0;
    if (status < 300) {
      this.#hasAnswered = true;
      return response;
    }
    const body = await text(bodyOf(this.address, response, call.signal));
    throw this.#refusal(status, response.headers["content-type"], body);
  }

  #refusal(status: number, contentType: string | undefined, body: string): Error {
    if (contentType === "application/problem+json") return errorOf(JSON.parse(body) as Problem);
    return new ServiceUnavailableError(
      `${this.address.url} answered with status ${status}, and not as Hutch does; check HUTCH_URL`,
      { mayHaveArrived: true },
    );
  }

  async #retrying<T>(call: Call, attempt: () => Promise<T>): Promise<T> {
    const repeatable = call.repeatable ?? call.method === "GET";
    let mayStart = this.address.isLocal && !call.background;
    let deadline: number | undefined;
    for (let delay = 50; ; delay = Math.min(2 * delay, LONGEST_DELAY_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof ServiceUnavailableError)) throw error;
        if (mayStart && !error.mayHaveArrived) {
          mayStart = false;
          await startLocalService();
          continue;
        }
        deadline ??= performance.now() + RETRY_FOR_MS;
        const isSafe = repeatable || !error.mayHaveArrived;
        if (!isSafe || !this.#hasAnswered || performance.now() > deadline) throw error;
      }
      await sleep(delay);
      call.signal?.throwIfAborted();
    }
  }
}
