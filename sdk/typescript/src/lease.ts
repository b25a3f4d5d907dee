import { hasCode } from "./problem.ts";
import type { Transport } from "./transport.ts";

export const DEFAULT_LEASE_SECONDS = 60;

// Several renewals in a row may fail before the lease ends.
const RENEWALS_PER_TERM = 6;
const RENEWAL_TIMEOUT_MS = 10_000;

/** Keeps a sandbox's lease from ending for as long as this program lives. */
export class Lease {
  readonly #transport: Transport;
  readonly #path: string[];
  readonly #seconds: number;
  readonly #timer: NodeJS.Timeout;
  #state: "held" | "paused" | "released" = "held";

  constructor(transport: Transport, sandboxId: string, seconds: number) {
    this.#transport = transport;
    this.#path = ["sandboxes", sandboxId];
    this.#seconds = seconds;
    const interval = Math.min((seconds * 1000) / RENEWALS_PER_TERM, 3_600_000);
    this.#timer = setInterval(() => void this.#renew(), interval).unref();
  }

  /** A pause by hand ends the lease, so that the sandbox is kept. */
  notePause(): void {
    if (this.#state === "held") this.#state = "paused";
  }

  /** Takes a new lease if a pause ended the last. Comes before any call that wakes the sandbox. */
  async resume(): Promise<void> {
    if (this.#state !== "paused") return;
    const json = { leaseSeconds: this.#seconds };
    await this.#transport.json({ method: "PATCH", path: this.#path, json, repeatable: true });
    if (this.#state === "paused") this.#state = "held";
  }

  release(): void {
    this.#state = "released";
    clearInterval(this.#timer);
  }

  async #renew(): Promise<void> {
    if (this.#state !== "held") return;
    const path = [...this.#path, "lease"];
    const signal = AbortSignal.timeout(RENEWAL_TIMEOUT_MS);
    try {
      await this.#transport.json({ method: "POST", path, signal, background: true });
    } catch (error) {
      // After any other failure the next renewal may succeed.
      if (hasCode(error, "sandbox_not_found", "sandbox_stopped")) this.release();
      if (hasCode(error, "conflict")) this.notePause();
    }
  }
}
