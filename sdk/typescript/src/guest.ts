import type { Lease } from "./lease.ts";
import type { Call, Transport } from "./transport.ts";

/** Calls the routes that wake a sandbox. Paths are relative to /v1/sandboxes/{id}. */
export class Guest {
  /** The processes whose output this client is following. */
  readonly followers = new Set<{ detach(): void }>();
  readonly #transport: Transport;
  readonly #id: string;
  readonly #lease?: Lease;

  constructor(transport: Transport, id: string, lease?: Lease) {
    this.#transport = transport;
    this.#id = id;
    this.#lease = lease;
  }

  async json<T = void>(call: Call): Promise<T> {
    return this.#transport.json<T>(await this.#enter(call));
  }

  async stream(call: Call): Promise<AsyncGenerator<Uint8Array>> {
    return this.#transport.stream(await this.#enter(call));
  }

  async #enter(call: Call): Promise<Call> {
    call.signal?.throwIfAborted();
    await this.#lease?.resume(call.withdraw ?? call.signal);
    return { ...call, path: ["sandboxes", this.#id, ...call.path] };
  }
}
