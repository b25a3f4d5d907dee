import { randomUUID } from "node:crypto";

import {
  MastraSandbox,
  type MastraSandboxOptions,
  type ProviderStatus,
  type SandboxFileInput,
  type SandboxInfo,
  type SandboxNetworking,
  SandboxNotReadyError,
  validateSandboxFileMode,
} from "@mastra/core/workspace";

import { unless } from "../problem.ts";
import { type CreateOptions, Sandbox } from "../sandbox.ts";
import { HutchProcessManager } from "./processes.ts";

export interface HutchSandboxOptions
  extends Omit<CreateOptions, "name" | "signal" | "env">, Omit<MastraSandboxOptions, "processes"> {
  /** The name of the sandbox to get or create. Without it, the sandbox ends with this program. */
  id?: string;
  /** Works in this sandbox, which stays the caller's to pause and stop. */
  sandbox?: Sandbox;
}

const MIB = 1024 * 1024;

/** A sandbox for a Mastra `Workspace`. It starts at first use, and `stop` pauses it. */
export class HutchSandbox extends MastraSandbox<Sandbox> {
  override readonly id: string;
  override readonly name = "Hutch";
  override readonly provider = "hutch";
  override status: ProviderStatus = "pending";
  declare readonly processes: HutchProcessManager;
  override readonly networking: SandboxNetworking = {
    getPortUrl: async (port) => (await this.#sandbox?.preview(port))?.url ?? null,
  };

  readonly #name?: string;
  readonly #options: CreateOptions;
  readonly #isOwned: boolean;
  #sandbox?: Sandbox;

  constructor(options: HutchSandboxOptions = {}) {
    const { id, sandbox, env, workingDirectory, onStart, onStop, onDestroy, ...rest } = options;
    const processes = new HutchProcessManager();
    super({ name: "Hutch", processes, env, workingDirectory, onStart, onStop, onDestroy });
    this.id = id ?? sandbox?.id ?? `hutch-${randomUUID()}`;
    this.#name = id;
    this.#options = rest;
    this.#isOwned = !sandbox;
    this.#sandbox = sandbox;
  }

  /** The sandbox itself, started if need be, for the calls that Mastra has no interface to. */
  async instance(): Promise<Sandbox> {
    await this.ensureRunning();
    if (!this.#sandbox) throw new SandboxNotReadyError(this.id);
    return this.#sandbox;
  }

  protected override async find(): Promise<Sandbox | undefined> {
    if (this.#sandbox || this.#name === undefined) return this.#sandbox;
    const { client } = this.#options;
    return unless(["sandbox_not_found"], Sandbox.connect(this.#name, { client }));
  }

  // This goes through create(), because only get-or-create takes the lease that the options ask
  // for.
  protected override async connect(): Promise<void> {
    if (!this.#sandbox) await this.create();
  }

  protected override async create(request?: { abortSignal?: AbortSignal }): Promise<void> {
    const options = { ...this.#options, signal: request?.abortSignal };
    this.#sandbox = await (this.#name === undefined
      ? Sandbox.create(options)
      : Sandbox.getOrCreate(this.#name, options));
  }

  override async stop(): Promise<void> {
    this.processes.detachAll();
    // A pause would end the lease, and nothing could find a sandbox without a name again.
    if (this.#isOwned && this.#name !== undefined) await this.#sandbox?.pause();
  }

  override async destroy(): Promise<void> {
    this.processes.detachAll();
    if (this.#isOwned) await this.#sandbox?.stop();
  }

  override async writeFiles(
    files: SandboxFileInput[],
    options?: { abortSignal?: AbortSignal },
  ): Promise<void> {
    const sandbox = await this.instance();
    for (const { path, content, mode } of files) {
      if (mode !== undefined) validateSandboxFileMode(mode);
      await sandbox.files.write(path, content, { mode, signal: options?.abortSignal });
    }
  }

  override getInstructions(): string {
    const folder = this.workingDirectory ?? "its working folder";
    return (
      `Commands run in a Linux virtual machine, in ${folder}, as root or usually with ` +
      "password-less sudo. Files and background processes last between them."
    );
  }

  override async getInfo(): Promise<SandboxInfo> {
    const { id, name, provider, status } = this;
    const info = status === "destroyed" ? undefined : await this.#sandbox?.info();
    if (!info) return { id, name, provider, status, createdAt: new Date() };
    return {
      id,
      name,
      provider,
      status,
      createdAt: new Date(info.createdAt),
      resources: { cpuCores: info.cpus, memoryMB: info.memory / MIB, diskMB: info.disk / MIB },
      metadata: { sandboxId: info.id, state: info.state },
    };
  }
}
