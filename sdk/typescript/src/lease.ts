import { Renewals } from "./renewals.ts";
import type { Call, Transport } from "./transport.ts";
import type { SandboxInfo } from "./types.ts";

export const DEFAULT_LEASE_SECONDS = 60;

/** Keeps a sandbox's lease from ending for as long as this program lives. */
export class Lease {
  readonly #transport: Transport;
  readonly #renewals: Renewals;
  readonly #sandboxId: string;
  readonly #seconds: number;
  #hasLapsed = false;
  #isReleased = false;

  /** `renewals` is already renewing this lease. */
  constructor(transport: Transport, renewals: Renewals, sandboxId: string, seconds: number) {
    this.#transport = transport;
    this.#renewals = renewals;
    this.#sandboxId = sandboxId;
    this.#seconds = seconds;
    this.#watch();
  }

  /** Stops renewing: the service ends the lease at a requested pause, to keep the sandbox. */
  notePause(): void {
    this.#renewals.stop(this.#sandboxId);
    this.#hasLapsed = true;
  }

  /** Takes a new lease if a pause ended the last. Call it before anything that wakes the sandbox. */
  async resume(withdraw?: AbortSignal): Promise<void> {
    if (!this.#hasLapsed || this.#isReleased) return;
    // Renewals start before the request, because this thread may be blocked when the reply comes.
    this.#renewals.restart(this.#sandboxId);
    this.#watch();
    const path = ["sandboxes", this.#sandboxId];
    const json = { leaseSeconds: this.#seconds };
    await this.#transport.json({ method: "PATCH", path, json, repeatable: true, withdraw });
    this.#hasLapsed = false;
  }

  release(): void {
    this.#isReleased = true;
    this.#renewals.stop(this.#sandboxId);
  }

  #watch(): void {
    this.#renewals.watch(this.#sandboxId, (hasLapsed) => (this.#hasLapsed = hasLapsed));
  }
}

export interface Obtained {
  info: SandboxInfo;
  lease?: Lease;
}

/** Makes a call that gives one or more sandboxes, each with a lease unless `seconds` is 0. */
export async function obtain(
  transport: Transport,
  call: Call,
  seconds: number,
): Promise<Obtained[]> {
  type Reply = SandboxInfo | { sandboxes: SandboxInfo[] };
  const renewals = seconds ? new Renewals(transport.address, seconds) : undefined;
  const reply = await (renewals
    ? transport.jsonThrough<Reply>(renewals, call)
    : transport.json<Reply>(call));
  return ("sandboxes" in reply ? reply.sandboxes : [reply]).map((info) => ({
    info,
    lease: renewals && new Lease(transport, renewals, info.id, seconds),
  }));
}
