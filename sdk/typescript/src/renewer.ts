// The worker thread that renews leases, since the user's code may block the main thread.

import type http from "node:http";
import type https from "node:https";
import type { MessagePort } from "node:worker_threads";

import type { Answer } from "./answer.ts";

/** A POST whose reply is one or more sandboxes, or a sandbox whose lease is taken already. */
type Subject = { path: string; body: string } | { sandboxId: string };

export type Order =
  | ({
      ticket: number;
      connection: https.RequestOptions;
      basePath: string;
      seconds: number;
    } & Subject)
  /** Without an id, it gives up the ticket's request and all its leases. */
  | { ticket: number; release: { sandboxId?: string } };

export type Outcome = Answer | { failure: { message: string; code?: string }; connected: boolean };

export type Report =
  | { ticket: number; outcome: Outcome }
  /** Whether the service says that a pause has ended the lease. */
  | { ticket: number; sandboxId: string; hasLapsed: boolean };

type RenewOrder = Exclude<Order, { release: object }>;

/**
 * The worker runs this function's source text, because a bundler would not copy a worker's file. So
 * the function must use nothing from outside itself. Its helpers are methods and not functions,
 * because esbuild's `keepNames` wraps each named function in a call to a helper that is outside.
 */
export function serve(port: MessagePort, plain: typeof http, secure: typeof https): void {
  // Several renewals in a row may fail before the lease ends. None waits for the one before it.
  const RENEWALS_PER_TERM = 6;
  const LONGEST_INTERVAL_MS = 3_600_000;
  const TIMEOUT_MS = 30_000;

  const pooling = { keepAlive: true, timeout: 30_000 };
  const agents = { plain: new plain.Agent(pooling), secure: new secure.Agent(pooling) };
  const requests = new Map<number, AbortController>();
  const timers = new Map<number, Map<string, NodeJS.Timeout>>();

  const renewer = {
    post(order: RenewOrder, path: string, body: string, signal: AbortSignal): Promise<Outcome> {
      const isTls = order.connection.protocol === "https:";
      const agent = isTls ? agents.secure : agents.plain;
      const options = { ...order.connection, agent, method: "POST", signal };
      return new Promise((resolve) => {
        let connected = false;
        const outgoing = (isTls ? secure : plain).request({
          ...options,
          path: order.basePath + path,
        });
        const on = {
          error({ message, code }: NodeJS.ErrnoException): void {
            resolve({ failure: { message, code }, connected });
          },
        };
        outgoing.on("error", (error) => on.error(error));
        outgoing.on("socket", (socket) => {
          if (outgoing.reusedSocket) connected = true;
          else socket.once(isTls ? "secureConnect" : "connect", () => (connected = true));
        });
        outgoing.on("response", (response) => {
          const head = { status: response.statusCode ?? 0, headers: response.headers };
          let text = "";
          response.setEncoding("utf8");
          response.on("data", (piece: string) => (text += piece));
          response.on("error", (error) => on.error(error));
          response.on("end", () => resolve({ ...head, body: text }));
        });
        outgoing.end(body);
      });
    },

    parse(outcome: Outcome): { id?: string; sandboxes?: { id: string }[]; code?: string } {
      try {
        return "body" in outcome ? { ...(JSON.parse(outcome.body) as object) } : {};
      } catch {
        return {};
      }
    },

    /** The milliseconds of a Retry-After, with jitter. */
    waitAfter(outcome: Outcome): number | undefined {
      if (!("status" in outcome) || ![429, 503].includes(outcome.status)) return undefined;
      const delay = 1000 * Number(outcome.headers["retry-after"]);
      return delay >= 0 ? delay + 50 + Math.random() * (50 + delay / 2) : undefined;
    },

    async obtain(order: RenewOrder, path: string, body: string): Promise<void> {
      const request = new AbortController();
      requests.set(order.ticket, request);
      const outcome = await renewer.post(order, path, body, request.signal);
      requests.delete(order.ticket);
      if (request.signal.aborted) return;
      const reply = renewer.parse(outcome);
      for (const { id } of reply.sandboxes ?? [reply]) {
        if (id) renewer.keep(order, id);
      }
      port.postMessage({ ticket: order.ticket, outcome } satisfies Report);
    },

    keep(order: RenewOrder, sandboxId: string): void {
      renewer.release(order.ticket, sandboxId);
      const state = { hasLapsed: false };
      const interval = Math.min((order.seconds * 1000) / RENEWALS_PER_TERM, LONGEST_INTERVAL_MS);
      const timer = setInterval(() => {
        void renewer.renew(order, sandboxId, state, performance.now() + interval);
      }, interval);
      const held = timers.get(order.ticket) ?? new Map<string, NodeJS.Timeout>();
      timers.set(order.ticket, held.set(sandboxId, timer));
    },

    // After any failure the next renewal may succeed.
    async renew(
      order: RenewOrder,
      sandboxId: string,
      state: { hasLapsed: boolean },
      nextDue: number,
    ): Promise<void> {
      const path = `/v1/sandboxes/${sandboxId}/lease`;
      const outcome = await renewer.post(order, path, "", AbortSignal.timeout(TIMEOUT_MS));
      const { code } = renewer.parse(outcome);
      const isRenewed = "status" in outcome && outcome.status < 300;
      const wait = renewer.waitAfter(outcome);
      if (wait !== undefined) {
        // It is retried only until the next renewal is due, since that one goes out in any case.
        if (performance.now() + wait >= nextDue) return;
        await new Promise((resolve) => setTimeout(resolve, wait));
        if (timers.get(order.ticket)?.has(sandboxId)) {
          await renewer.renew(order, sandboxId, state, nextDue);
        }
      } else if (code === "sandbox_not_found" || code === "sandbox_stopped") {
        renewer.release(order.ticket, sandboxId);
      } else if (code === "conflict" || (isRenewed && state.hasLapsed)) {
        state.hasLapsed = !isRenewed;
        port.postMessage({ ticket: order.ticket, sandboxId, ...state } satisfies Report);
      }
    },

    release(ticket: number, sandboxId?: string): void {
      if (sandboxId === undefined) requests.get(ticket)?.abort();
      const held = timers.get(ticket);
      for (const id of sandboxId === undefined ? [...(held?.keys() ?? [])] : [sandboxId]) {
        clearInterval(held?.get(id));
        held?.delete(id);
      }
      if (held?.size === 0) timers.delete(ticket);
    },
  };

  port.on("message", (order: Order) => {
    if ("release" in order) renewer.release(order.ticket, order.release.sandboxId);
    else if ("sandboxId" in order) renewer.keep(order, order.sandboxId);
    else void renewer.obtain(order, order.path, order.body);
  });
}
