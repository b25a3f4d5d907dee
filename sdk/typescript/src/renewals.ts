// The main thread's side of renewer.ts.

import { Worker } from "node:worker_threads";

import type { Address } from "./address.ts";
import { type Order, type Outcome, type Report, serve } from "./renewer.ts";

const MODULES = 'require("node:worker_threads").parentPort, require("http"), require("https")';

const awaited = new Map<number, (outcome: Outcome) => void>();
const lapseListeners = new Map<string, (hasLapsed: boolean) => void>();
let worker: Worker | undefined;
let lastTicket = 0;

function handleReport(report: Report): void {
  if ("outcome" in report) awaited.get(report.ticket)?.(report.outcome);
  else lapseListeners.get(`${report.ticket} ${report.sandboxId}`)?.(report.hasLapsed);
}

/** The worker keeps the program alive only while the program waits for it. */
export function startRenewer(): Worker {
  if (!worker) {
    // execArgv is empty because an inherited --input-type=module would leave the worker no
    // require().
    worker = new Worker(`(${serve.toString()})(${MODULES})`, { eval: true, execArgv: [] });
    worker.on("message", handleReport).unref();
  }
  return worker;
}

function send(order: Order): void {
  startRenewer().postMessage(order);
}

/** The leases that one create or fork takes, which the worker renews. A ticket identifies them. */
export class Renewals {
  readonly #ticket = ++lastTicket;
  readonly #terms;

  constructor({ connection, headers, basePath }: Address, seconds: number) {
    const typed = { ...headers, "content-type": "application/json" };
    this.#terms = { connection: { ...connection, headers: typed }, basePath, seconds };
  }

  /** The worker makes the call, so renewals begin even if this thread is blocked at the reply. */
  async obtain(path: string, json: object | undefined, signal?: AbortSignal): Promise<Outcome> {
    signal?.throwIfAborted();
    const ticket = this.#ticket;
    const { promise, resolve, reject } = Promise.withResolvers<Outcome>();
    const abort = (): void => {
      send({ ticket, release: {} });
      reject(signal?.reason);
    };
    send({ ticket, ...this.#terms, path, body: JSON.stringify(json) });
    awaited.set(ticket, resolve);
    startRenewer().ref();
    signal?.addEventListener("abort", abort);
    try {
      return await promise;
    } finally {
      signal?.removeEventListener("abort", abort);
      awaited.delete(ticket);
      if (awaited.size === 0) startRenewer().unref();
    }
  }

  watch(sandboxId: string, onLapse: (hasLapsed: boolean) => void): void {
    lapseListeners.set(`${this.#ticket} ${sandboxId}`, onLapse);
  }

  restart(sandboxId: string): void {
    send({ ticket: this.#ticket, ...this.#terms, sandboxId });
  }

  stop(sandboxId: string): void {
    lapseListeners.delete(`${this.#ticket} ${sandboxId}`);
    send({ ticket: this.#ticket, release: { sandboxId } });
  }
}
