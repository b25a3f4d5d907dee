import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { type Address, startLocalService } from "./address.ts";
import { type Answer, jsonOf, refusalOf } from "./answer.ts";
import { HutchError, ServiceUnavailableError } from "./errors.ts";
import {
  bodyOf,
  canSendAgain,
  connectionError,
  exchange,
  type Request,
  target,
} from "./exchange.ts";
import type { Renewals } from "./renewals.ts";

export interface Call extends Request {
  /** Whether the call is safe to repeat. A GET always is. */
  repeatable?: boolean;
  /** The SDK's own call, which must not start a service that the user has shut down. */
  background?: boolean;
  /** Ends the wait for a busy service, but unlike `signal` leaves a request under way alone. */
  withdraw?: AbortSignal;
}

// Long enough for a service to restart.
const RETRY_FOR_MS = 30_000;
const LONGEST_DELAY_MS = 1_000;
// How long a call waits in all for a service that answers with Retry-After.
const BUSY_FOR_MS = 60_000;

/** Makes `attempt` repeat itself while the service says that it did nothing, and when to retry. */
function retryingWhileBusy<T>(call: Call, attempt: () => Promise<T>): () => Promise<T> {
  const signal = call.withdraw ?? call.signal;
  let deadline: number | undefined;
  return async () => {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        const seconds = error instanceof HutchError ? error.retryAfterSeconds : undefined;
        if (seconds === undefined || !canSendAgain(call)) throw error;
        const [now, delay] = [performance.now(), seconds * 1000];
        deadline ??= now + BUSY_FOR_MS;
        if (now + delay > deadline) throw error;
        // The jitter keeps clients that were refused together from coming back together.
        const wait = Math.min(delay + 50 + Math.random() * (50 + delay / 2), deadline - now);
        await sleep(wait, undefined, { signal }).catch(() => signal?.throwIfAborted());
      }
    }
  };
}

/** Calls a service, and retries while it is busy, and across its restarts where that is safe. */
export class Transport {
  readonly address: Address;
  // Until the service has answered once, a failure is more likely a wrong address than a restart.
  #hasAnswered = false;

  constructor(address: Address) {
    this.address = address;
  }

  json<T = void>(call: Call): Promise<T> {
    return this.#retrying(call, async () => {
      return jsonOf(this.address.url, await this.#read(await this.#send(call), call)) as T;
    });
  }

  /** As `json`, for a POST that takes leases. */
  jsonThrough<T>(renewals: Renewals, call: Call): Promise<T> {
    return this.#retrying(call, async () => {
      const outcome = await renewals.obtain(target(call), call.json, call.signal);
      if ("failure" in outcome) {
        throw connectionError(this.address, outcome.failure, outcome.connected);
      }
      if (outcome.status >= 300) throw refusalOf(this.address.url, outcome);
      this.#hasAnswered = true;
      return jsonOf(this.address.url, outcome) as T;
    });
  }

  async stream(call: Call): Promise<AsyncGenerator<Uint8Array>> {
    const response = await this.#retrying(call, () => this.#send(call));
    return bodyOf(this.address, response, call.signal);
  }

  /** Opens a raw TCP connection through an HTTP upgrade. */
  async upgrade(path: Call["path"], withdraw?: AbortSignal): Promise<Socket> {
    const headers = { connection: "Upgrade", upgrade: "tcp" };
    const call: Call = { method: "GET", path, headers, withdraw };
    const response = await retryingWhileBusy(call, () => this.#send(call))();
    return response.socket;
  }

  async #send(call: Call): Promise<IncomingMessage> {
    const response = await exchange(this.address, call);
    if ((response.statusCode ?? 0) < 300) {
      this.#hasAnswered = true;
      return response;
    }
    throw refusalOf(this.address.url, await this.#read(response, call));
  }

  async #read(response: IncomingMessage, { signal }: Call): Promise<Answer> {
    const body = await text(bodyOf(this.address, response, signal));
    return { status: response.statusCode ?? 0, headers: response.headers, body };
  }

  async #retrying<T>(call: Call, attempt: () => Promise<T>): Promise<T> {
    const repeatable = call.repeatable ?? call.method === "GET";
    let mayStart = this.address.isLocal && !call.background;
    const attemptWhileBusy = retryingWhileBusy(call, attempt);
    let deadline: number | undefined;
    for (let delay = 50; ; delay = Math.min(2 * delay, LONGEST_DELAY_MS)) {
      try {
        return await attemptWhileBusy();
      } catch (error) {
        if (!(error instanceof ServiceUnavailableError)) throw error;
        if (error.retryAfterSeconds !== undefined) throw error;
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
