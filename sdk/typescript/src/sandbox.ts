/// <reference lib="esnext.disposable" preserve="true" />

import { buffer } from "node:stream/consumers";

import { defaultClient, type Hutch } from "./client.ts";
import { type CodeOptions, type Execution, runCode } from "./code.ts";
import { execBytes, type ExecOptions, execText } from "./exec.ts";
import { Files } from "./files.ts";
import { Guest } from "./guest.ts";
import { DEFAULT_LEASE_SECONDS, type Lease, obtain, type Obtained } from "./lease.ts";
import { unless } from "./problem.ts";
import { type FollowOptions, Process, type SpawnOptions } from "./process.ts";
import { startRenewer } from "./renewals.ts";
import type { Call } from "./transport.ts";
import type * as api from "./types.ts";

interface ConnectOptions {
  /** By default, the service that the environment names. */
  client?: Hutch;
  signal?: AbortSignal;
}

export interface CreateOptions extends api.SandboxSettings, ConnectOptions {}
export type ForkOptions = Pick<api.SandboxSettings, "labels" | "leaseSeconds">;

type Tools = Pick<Sandbox, "tools" | "allTools">;

interface Lifetime {
  leaseSeconds: number;
  stopsWithScope: boolean;
}

/** A Linux machine. Any call into a paused one wakes it. */
export class Sandbox implements AsyncDisposable {
  readonly id: string;
  readonly name: string | null;
  readonly client: Hutch;
  readonly files: Files;
  /** The four tools for a model. `callTool` runs one. */
  readonly tools: readonly api.ToolDefinition[];
  /** Those four, and the ones that edit, search, follow jobs, give previews and run code. */
  readonly allTools: readonly api.ToolDefinition[];
  readonly #guest: Guest;
  readonly #lease?: Lease;
  readonly #stopsWithScope: boolean;

  private constructor(
    client: Hutch,
    { tools, allTools }: Tools,
    { info, lease }: Obtained,
    stopsWithScope: boolean,
  ) {
    this.id = info.id;
    this.name = info.name;
    this.client = client;
    this.tools = tools;
    this.allTools = allTools;
    this.#lease = lease;
    this.#stopsWithScope = stopsWithScope;
    this.#guest = new Guest(client.transport, info.id, this.#lease);
    this.files = new Files(this.#guest);
  }

  /** A new sandbox. Without a name, it stops when its scope ends or this program dies. */
  static create(options: CreateOptions = {}): Promise<Sandbox> {
    return Sandbox.#create(options, false);
  }

  /** The sandbox with this name, as it is, or else a new one. It outlives this program. */
  static getOrCreate(name: string, options: Omit<CreateOptions, "name"> = {}): Promise<Sandbox> {
    return Sandbox.#create({ ...options, name }, true);
  }

  /** A sandbox that exists. It is left as it is when the scope ends. */
  static connect(nameOrId: string, options: ConnectOptions = {}): Promise<Sandbox> {
    const call: Call = { method: "GET", path: ["sandboxes", nameOrId] };
    return Sandbox.#obtain(call, options, { leaseSeconds: 0, stopsWithScope: false });
  }

  static #create(options: CreateOptions, getOrCreate: boolean): Promise<Sandbox> {
    const { client, signal, ...settings } = options;
    const stopsWithScope = typeof settings.name !== "string";
    const leaseSeconds = settings.leaseSeconds ?? (stopsWithScope ? DEFAULT_LEASE_SECONDS : 0);
    const json = { ...settings, getOrCreate, leaseSeconds: leaseSeconds || undefined };
    const call: Call = { method: "POST", path: ["sandboxes"], json, repeatable: getOrCreate };
    return Sandbox.#obtain(call, { client, signal }, { leaseSeconds, stopsWithScope });
  }

  static async #obtain(call: Call, options: ConnectOptions, lifetime: Lifetime): Promise<Sandbox> {
    const { client = defaultClient(), signal } = options;
    // Started now, so that the worker loads while the tools are fetched.
    if (lifetime.leaseSeconds) startRenewer();
    const tools = { tools: await client.tools(), allTools: await client.tools("all") };
    const [obtained] = await obtain(client.transport, { ...call, signal }, lifetime.leaseSeconds);
    return new Sandbox(client, tools, obtained as Obtained, lifetime.stopsWithScope);
  }

  /** Runs a command to its end. A failure is a result and not an error, unless `check` is set. */
  exec(command: api.Command, options: ExecOptions = {}): Promise<api.ExecResult> {
    return execText(this.#guest, command, options);
  }

  /** Like `exec`, with the exact bytes of the output. */
  execBytes(command: api.Command, options: ExecOptions = {}): Promise<api.ExecResult<Uint8Array>> {
    return execBytes(this.#guest, command, options);
  }

  /** Starts a command, and follows it. */
  spawn(command: api.Command, options: SpawnOptions = {}): Promise<Process> {
    return Process.spawn(this.#guest, command, options);
  }

  /** Follows a process that any client started, from the start of its output. */
  attach(processId: string, options: FollowOptions = {}): Promise<Process> {
    return Process.attach(this.#guest, processId, options);
  }

  /** The running commands and the latest finished ones. */
  async processes(): Promise<api.ProcessInfo[]> {
    const call: Call = { method: "GET", path: ["processes"] };
    return (await this.#guest.json<{ processes: api.ProcessInfo[] }>(call)).processes;
  }

  /** Runs a cell in the `interpreter` image. An exception in it is the result's `error`. */
  runCode(code: string, options: CodeOptions = {}): Promise<Execution> {
    return runCode(this.#guest, code, options);
  }

  async contexts(): Promise<api.ContextInfo[]> {
    const call: Call = { method: "GET", path: ["contexts"] };
    return (await this.#guest.json<{ contexts: api.ContextInfo[] }>(call)).contexts;
  }

  /** Interrupts the code that a context is running. Its variables stay. */
  interrupt(context = "python"): Promise<void> {
    return this.#guest.json({ method: "POST", path: ["contexts", context, "interrupt"] });
  }

  deleteContext(context: string): Promise<void> {
    return this.#guest.json({ method: "DELETE", path: ["contexts", context] });
  }

  /** Runs one of `allTools`. An error that a model can fix is a result with `isError`. */
  callTool(name: string, input: object, signal?: AbortSignal): Promise<api.ToolResult> {
    return this.#guest.json({ method: "POST", path: ["tools", name], json: input, signal });
  }

  info(): Promise<api.SandboxInfo> {
    return this.#manage({ method: "GET", path: [] });
  }

  update(changes: api.SandboxChanges): Promise<api.SandboxInfo> {
    return this.#manage({ method: "PATCH", path: [], json: changes, repeatable: true });
  }

  /** Other `cpus` or `memory` boot it afresh, with its files. A disk can only grow. */
  resize(size: api.SandboxSize): Promise<api.SandboxInfo> {
    const call: Call = { method: "POST", path: ["resize"], json: size, repeatable: true };
    const reboots = size.cpus !== undefined || size.memory !== undefined;
    return reboots ? this.#guest.json(call) : this.#manage(call);
  }

  /** What the guest says that it uses now. The client's `stats` wakes no sandbox. */
  stats(): Promise<api.GuestStats> {
    return this.#guest.json({ method: "GET", path: ["stats"] });
  }

  /** The end of what the guest wrote to its console, such as a panic. It does not wake it. */
  async logs(): Promise<string> {
    const call: Call = { method: "GET", path: ["sandboxes", this.id, "logs"] };
    return (await buffer(await this.client.transport.stream(call))).toString();
  }

  /** Makes the lease last at least this long from now, whatever becomes of this program. */
  extendLease(seconds: number): Promise<api.LeaseInfo> {
    return this.#manage({ method: "POST", path: ["lease"], json: { seconds }, repeatable: true });
  }

  /** Saves it with its memory and processes. It then holds no RAM, and has no lease. */
  async pause(): Promise<void> {
    await this.#manage({ method: "POST", path: ["pause"], repeatable: true });
    this.#lease?.notePause();
  }

  /** Also revives a crashed sandbox, by booting its newest disk. */
  wake(options: api.WakeOptions = {}): Promise<api.WokenSandbox> {
    return this.#guest.json({ method: "POST", path: ["wake"], json: options });
  }

  /** A running copy, with its memory, processes and disk. It has no name. */
  async fork(options: ForkOptions = {}): Promise<Sandbox> {
    const [copy] = await this.forkMany(1, options);
    return copy as Sandbox;
  }

  async forkMany(count: number, options: ForkOptions = {}): Promise<Sandbox[]> {
    const { leaseSeconds = DEFAULT_LEASE_SECONDS } = options;
    const json = { ...options, count, leaseSeconds: leaseSeconds || undefined };
    const call: Call = { method: "POST", path: ["sandboxes", this.id, "fork"], json };
    const copies = await obtain(this.client.transport, call, leaseSeconds);
    return copies.map((copy) => new Sandbox(this.client, this, copy, true));
  }

  /** Saves its memory, processes and disk, for `create({ snapshot })` and `rollback`. */
  snapshot(name?: string): Promise<api.SnapshotInfo> {
    return this.#manage({ method: "POST", path: ["snapshots"], json: { name } });
  }

  async rollback(snapshot: string): Promise<void> {
    await this.#guest.json({ method: "POST", path: ["rollback"], json: { snapshot } });
  }

  network(): Promise<api.NetworkInfo> {
    return this.#manage({ method: "GET", path: ["network"] });
  }

  /** Each setting that is given replaces the old one, at once. */
  setNetwork(settings: api.NetworkSettings): Promise<api.NetworkInfo> {
    return this.#manage({ method: "PATCH", path: ["network"], json: settings, repeatable: true });
  }

  /** What the network policy refused, and why. */
  async denials(): Promise<api.Denial[]> {
    const call: Call = { method: "GET", path: ["network", "denials"] };
    return (await this.#manage<{ denials: api.Denial[] }>(call)).denials;
  }

  /** A web address for a port in the guest. Unless it is `public`, it holds a secret token. */
  preview(port: number, options: { public?: boolean } = {}): Promise<api.Preview> {
    const json = { ...options, port };
    return this.#manage({ method: "POST", path: ["previews"], json, repeatable: true });
  }

  async previews(): Promise<api.Preview[]> {
    const call: Call = { method: "GET", path: ["previews"] };
    return (await this.#manage<{ previews: api.Preview[] }>(call)).previews;
  }

  revokePreview(port: number): Promise<void> {
    return this.#manage({ method: "DELETE", path: ["previews", port] });
  }

  /** What it has used, and the price. It still answers after a stop. */
  async usage(): Promise<api.Usage> {
    return (await this.client.usage({ sandbox: this.id })).total;
  }

  /** Ends it and deletes its state, if that has not happened yet. */
  async stop(): Promise<void> {
    this.detach();
    const stopping = this.#manage({ method: "DELETE", path: [], repeatable: true });
    await unless(["sandbox_not_found", "sandbox_stopped"], stopping);
  }

  /** Stops renewing its lease and following its processes, so that it can sleep. */
  detach(): void {
    this.#lease?.release();
    for (const follower of this.#guest.followers) follower.detach();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#stopsWithScope) await this.stop();
    else this.detach();
  }

  /** Calls a route that does not wake the sandbox. */
  #manage<T = void>(call: Call): Promise<T> {
    return this.client.transport.json({ ...call, path: ["sandboxes", this.id, ...call.path] });
  }
}
