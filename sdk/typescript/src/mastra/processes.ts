import { posix } from "node:path";

import {
  type CommandResult,
  ProcessHandle,
  type ProcessInfo,
  SandboxProcessManager,
  type SpawnProcessOptions,
} from "@mastra/core/workspace";

import { unless } from "../problem.ts";
import type { Process } from "../process.ts";
import type { HutchSandbox } from "./sandbox.ts";

class HutchProcessHandle extends ProcessHandle {
  /** Hutch's id for the process, by which any later client finds it. */
  override readonly pid: string;
  override exitCode: number | undefined;
  readonly process: Process;
  readonly #result: Promise<CommandResult>;

  constructor(process: Process, options?: SpawnProcessOptions) {
    super(options);
    this.pid = process.id;
    this.process = process;
    this.#result = this.#collect();
    // The user need not call wait(), so a failure must not be an unhandled rejection.
    this.#result.catch(() => {});
  }

  override wait(): Promise<CommandResult> {
    return this.#result;
  }

  override async kill(): Promise<boolean> {
    const wasRunning = this.exitCode === undefined;
    if (wasRunning) await this.process.kill();
    return wasRunning;
  }

  override sendStdin(data: string): Promise<void> {
    return this.process.stdin.write(data);
  }

  override closeStdin(): Promise<void> {
    return this.process.stdin.end();
  }

  async #collect(): Promise<CommandResult> {
    const [exit] = await Promise.all([
      this.process.wait(),
      this.process.stdout.forEachText((text) => this.emitStdout(text)),
      this.process.stderr.forEachText((text) => this.emitStderr(text)),
    ]);
    this.exitCode = exit.exitCode;
    return {
      success: exit.exitCode === 0,
      exitCode: exit.exitCode,
      stdout: this.stdout,
      stderr: this.stderr,
      executionTimeMs: exit.durationMs,
      timedOut: exit.timedOut,
      killed: exit.signal !== null,
    };
  }
}

/** The guest's processes, whichever client started them. */
export class HutchProcessManager extends SandboxProcessManager<HutchSandbox> {
  override async spawn(command: string, options: SpawnProcessOptions = {}): Promise<ProcessHandle> {
    const sandbox = await this.sandbox.instance();
    const env = Object.entries(options.env ?? {}).filter(([, value]) => value !== undefined);
    const { cwd = "" } = options;
    const process = await sandbox.spawn(command, {
      cwd: posix.isAbsolute(cwd) ? cwd : posix.join(this.sandbox.workingDirectory ?? "", cwd),
      env: Object.fromEntries(env) as Record<string, string>,
      timeoutSeconds: (options.timeout ?? 0) / 1000,
      openStdin: options.stdinMode !== "ignore",
    });
    return this.#track(process, options);
  }

  override async list(): Promise<ProcessInfo[]> {
    const processes = await (await this.sandbox.instance()).processes();
    return processes
      .filter(({ id, exit }) => exit === null || this._tracked.has(id))
      .map(({ id, command, exit }) => ({
        pid: id,
        command,
        running: exit === null,
        exitCode: exit?.exitCode,
      }));
  }

  override async get(pid: string): Promise<ProcessHandle | undefined> {
    if (this._tracked.has(pid)) return this._tracked.get(pid);
    const sandbox = await this.sandbox.instance();
    const process = await unless(["process_not_found", "invalid_argument"], sandbox.attach(pid));
    return process && this.#track(process);
  }

  /** Stops following the processes and leaves them running, so that the sandbox can go idle. */
  detachAll(): void {
    for (const handle of this._tracked.values()) (handle as HutchProcessHandle).process.detach();
    this._tracked.clear();
  }

  #track(process: Process, options?: SpawnProcessOptions): ProcessHandle {
    const handle = new HutchProcessHandle(process, options);
    this._tracked.set(handle.pid, handle);
    return handle;
  }
}
