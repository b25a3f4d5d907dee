import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";

import type { Sandbox } from "../sandbox.ts";

interface Forward {
  localPort: Promise<number>;
  closing: AbortController;
}

/**
 * Ports of this machine's loopback that lead to the guest's.
 *
 * They go through the service's API, so unlike previews they need no DNS name and no second port.
 */
export class PortForwards {
  readonly #sandbox: Sandbox;
  readonly #forwards = new Map<number, Forward>();

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  localPort(port: number): Promise<number> {
    let forward = this.#forwards.get(port);
    if (!forward) {
      const closing = new AbortController();
      forward = { localPort: this.#listen(port, closing.signal), closing };
      this.#forwards.set(port, forward);
    }
    return forward.localPort;
  }

  /** Closes the forwards of all other ports, with their connections. */
  keepOnly(ports: readonly number[]): void {
    for (const [port, { closing }] of this.#forwards) {
      if (!ports.includes(port)) {
        closing.abort();
        this.#forwards.delete(port);
      }
    }
  }

  async #listen(port: number, signal: AbortSignal): Promise<number> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
      // A failure shows as a reset, as it would on a direct connection.
      near.on("error", () => {});
      this.#join(near, port, AbortSignal.any([signal])).catch(() => near.destroy());
    });
    server.listen({ host: "127.0.0.1", port: 0, signal }).unref();
    await once(server, "listening");
    return (server.address() as AddressInfo).port;
  }

  async #join(near: Socket, port: number, signal: AbortSignal): Promise<void> {
    const path = ["sandboxes", this.#sandbox.id, "ports", port];
    const far = await this.#sandbox.client.transport.upgrade(path, signal);
    far.allowHalfOpen = true;
    await pipeline(near, far, near, { signal });
  }
}
