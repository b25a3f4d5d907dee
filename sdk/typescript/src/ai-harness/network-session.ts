import {
  HarnessCapabilityUnsupportedError,
  type HarnessV1NetworkPolicy,
  type HarnessV1NetworkSandboxSession,
} from "@ai-sdk/harness";

import { unless } from "../problem.ts";
import type { Sandbox } from "../sandbox.ts";
import type { NetworkSettings } from "../types.ts";
import { PortForwards } from "./port-forwards.ts";
import { toolSession } from "./tool-session.ts";

function networkSettings(policy: HarnessV1NetworkPolicy): NetworkSettings {
  if (policy.mode !== "custom") {
    return { mode: policy.mode === "allow-all" ? "public" : "none", allow: [], deny: [] };
  }
  const { allowedHosts = [], allowedCIDRs = [], deniedCIDRs = [] } = policy;
  return { mode: "allow-list", allow: [...allowedHosts, ...allowedCIDRs], deny: [...deniedCIDRs] };
}

/** What a harness holds: the tool session, with ports, the network policy and the lifecycle. */
export async function networkSession(
  sandbox: Sandbox,
  { ports, isOwned }: { ports: readonly number[]; isOwned: boolean },
): Promise<HarnessV1NetworkSandboxSession> {
  const restricted = toolSession(sandbox);
  const forwards = new PortForwards(sandbox);

  const getPortUrl = async (request: { port: number; protocol?: string }): Promise<string> => {
    if (!ports.includes(request.port)) {
      const message = `port ${request.port} is not exposed: add it to createRuntimeSandbox's ports`;
      throw new HarnessCapabilityUnsupportedError({ message });
    }
    // The forward carries the guest's own bytes, and the service's TLS protects them on the way.
    const scheme = request.protocol === "ws" ? "ws" : "http";
    return `${scheme}://127.0.0.1:${await forwards.localPort(request.port)}`;
  };

  const destroy = async (): Promise<void> => {
    forwards.keepOnly([]);
    if (isOwned) await sandbox.stop();
  };

  return {
    ...restricted,
    restricted: () => restricted,
    id: sandbox.id,
    defaultWorkingDirectory: (await sandbox.files.stat(".")).path,

    get ports() {
      return ports;
    },
    setPorts(exposed) {
      ports = [...exposed];
      forwards.keepOnly(ports);
      return Promise.resolve();
    },
    getPortUrl,
    getPortEndpoint: async (request) => ({ url: await getPortUrl(request) }),

    async setNetworkPolicy(policy) {
      await sandbox.setNetwork(networkSettings(policy));
    },

    async stop() {
      // Only a sandbox with a name can be found again.
      if (!isOwned || sandbox.name === null) return destroy();
      forwards.keepOnly([]);
      sandbox.detach();
      await unless(["sandbox_not_found", "sandbox_stopped"], sandbox.pause());
    },
    destroy,
  };
}
