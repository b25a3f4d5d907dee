import { createHash } from "node:crypto";

import {
  HarnessSandboxAuthenticationError,
  type HarnessV1NetworkSandboxSession,
  type HarnessV1SandboxProvider,
} from "@ai-sdk/harness";

import { AuthenticationError } from "../errors.ts";
import { unless } from "../problem.ts";
import { type CreateOptions, Sandbox } from "../sandbox.ts";
import { networkSession } from "./network-session.ts";
import { toolSession } from "./tool-session.ts";

export interface RuntimeSandboxOptions extends Omit<CreateOptions, "name" | "signal"> {
  /** The ports that a harness may reach. A bridge takes the first. [4000] by default. */
  ports?: readonly number[];
  /** A shell line that runs before the harness's own bootstrap, and is saved with it. */
  setup?: string;
  /** Runs every session in this sandbox, which stays the caller's to stop. */
  sandbox?: Sandbox;
}

type SessionRequest = NonNullable<Parameters<HarnessV1SandboxProvider["createSession"]>[0]>;
type Recipe = Omit<RuntimeSandboxOptions, "ports" | "sandbox">;

const PROVIDER_ID = "hutch";

function sandboxName(sessionId: string): string {
  return `harness-${sessionId}`;
}

/** A snapshot serves only sandboxes of its own shape and network, set up in the same way. */
function snapshotName(identity: string, recipe: Recipe): string {
  const { cpus, memory, disk, image, snapshot, env, setup, network, unplugged } = recipe;
  const shape = [cpus, memory, disk, image, snapshot, ...(recipe.user ? [recipe.user] : [])];
  const inputs = JSON.stringify([identity, shape, env, setup, network, unplugged]);
  return `harness-${createHash("sha256").update(inputs).digest("hex").slice(0, 16)}`;
}

/**
 * A harness stops a session that fails to start just as one that is to be resumed, so a retry finds
 * its name taken by a paused sandbox. That may be either kind, and so it is kept as a snapshot.
 */
async function setAside(name: string, { client, signal }: CreateOptions): Promise<void> {
  const earlier = await unless(["sandbox_not_found"], Sandbox.connect(name, { client, signal }));
  if (earlier?.name !== name) return;
  const { state, pauseReason } = await earlier.info();
  if (state !== "paused" || pauseReason !== "requested") return;
  await earlier.snapshot(`harness-replaced-${earlier.id}`);
  await earlier.stop();
}

/** Bootstraps once for each identity. Later sessions start from a snapshot of that. */
async function createSandbox(recipe: Recipe, request: SessionRequest): Promise<Sandbox> {
  const { sessionId, identity, onFirstCreate, abortSignal: signal } = request;
  const { setup, ...settings } = recipe;
  const options = { ...settings, signal, name: sessionId && sandboxName(sessionId) };
  if (options.name) await setAside(options.name, options);
  const snapshot = identity && snapshotName(identity, recipe);
  if (snapshot) {
    const restored = await unless(["snapshot_not_found"], Sandbox.create({ ...options, snapshot }));
    if (restored) return restored;
  }
  const sandbox = await Sandbox.create(options);
  try {
    if (setup) await sandbox.exec(setup, { check: true, signal });
    await onFirstCreate?.(toolSession(sandbox), { abortSignal: signal });
    if (snapshot) await unless(["already_exists"], sandbox.snapshot(snapshot));
    return sandbox;
  } catch (error) {
    await sandbox.stop();
    throw error;
  }
}

/** A sandbox provider for `HarnessAgent`. A stopped session's sandbox is paused, to be resumed. */
export function createRuntimeSandbox(
  options: RuntimeSandboxOptions = {},
): HarnessV1SandboxProvider {
  const { ports = [4000], sandbox: borrowed, ...recipe } = options;

  const open = async (obtain: () => Promise<Sandbox>): Promise<HarnessV1NetworkSandboxSession> => {
    try {
      return await networkSession(borrowed ?? (await obtain()), { ports, isOwned: !borrowed });
    } catch (cause) {
      if (!(cause instanceof AuthenticationError)) throw cause;
      const { message } = cause;
      throw new HarnessSandboxAuthenticationError({
        message,
        sandboxProviderId: PROVIDER_ID,
        cause,
      });
    }
  };

  return {
    specificationVersion: "harness-sandbox-v1",
    providerId: PROVIDER_ID,
    createSession: (request = {}) => open(() => createSandbox(recipe, request)),
    resumeSession: ({ sessionId, abortSignal: signal }) =>
      open(() => Sandbox.connect(sandboxName(sessionId), { client: recipe.client, signal })),
  };
}
