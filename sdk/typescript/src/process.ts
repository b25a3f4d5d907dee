import { setTimeout as sleep } from "node:timers/promises";

import { commandFields, startOnce } from "./command.ts";
import { HutchError } from "./errors.ts";
import { readEvents } from "./events.ts";
import type { Guest } from "./guest.ts";
import { Input } from "./input.ts";
import type { KeptOutput } from "./kept-output.ts";
import type { components } from "./openapi.ts";
import { Output } from "./output.ts";
import { unless } from "./problem.ts";
import type { Call } from "./transport.ts";
import type { Command, CommandSettings, Exit, TerminalSize } from "./types.ts";

export interface FollowOptions {
  /** Kills the process and all that it started. `wait()` then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Gets the text as it arrives, in place of `stdout`. */
  onStdout?: (text: string) => void;
  onStderr?: (text: string) => void;
}

export interface SpawnOptions extends CommandSettings, FollowOptions {
  /** True by default. With false, its input is empty. */
  openStdin?: boolean;
}

type Event = components["schemas"]["Event"];
type Kept = Record<"stdout" | "stderr", KeptOutput>;
type Events = AsyncGenerator<Event>;

const RESUME_DELAY_MS = 100;

async function* openEvents(guest: Guest, call: Call): Events {
  yield* readEvents<Event>(await guest.stream(call), "the process's output");
}

/** A process in a sandbox. Until it ends or is detached, the sandbox is not idle. */
export class Process {
  readonly id: string;
  readonly stdin: Input;
  readonly stdout = new Output();
  readonly stderr = new Output();
  readonly #guest: Guest;
  readonly #following = new AbortController();
  readonly #outcome = Promise.withResolvers<Exit>();
  readonly #kept?: Kept;
  #pid = 0;

  private constructor(guest: Guest, id: string, kept?: Kept) {
    this.id = id;
    this.stdin = new Input(guest, id);
    this.#guest = guest;
    this.#kept = kept;
    // The user need not call wait(), so a failure must not be an unhandled rejection.
    this.#outcome.promise.catch(() => {});
  }

  /** An exec gives `kept`. It waits for a result, so it wakes a paused sandbox. @internal */
  static async spawn(
    guest: Guest,
    command: Command,
    options: SpawnOptions,
    kept?: Kept,
  ): Promise<Process> {
    const { signal, onStdout, onStderr, openStdin = true, ...settings } = options;
    signal?.throwIfAborted();
    const json = { ...settings, openStdin, ...commandFields(command) };
    const process = new Process(guest, json.id, kept);
    const events = await startOnce(
      () => process.#open({ method: "POST", path: ["exec", "stream"], json, withdraw: signal }),
      () => process.#reopen(),
    );
    return process.#follow(events, { signal, onStdout, onStderr });
  }

  /** @internal */
  static async attach(guest: Guest, id: string, options: FollowOptions): Promise<Process> {
    options.signal?.throwIfAborted();
    const process = new Process(guest, id);
    return process.#follow(await process.#reopen({ withdraw: options.signal }), options);
  }

  /** The process id in the guest. */
  get pid(): number {
    return this.#pid;
  }

  wait(): Promise<Exit> {
    return this.#outcome.promise;
  }

  /** Kills the process and its descendants, if they have not ended. */
  async kill(): Promise<void> {
    const call: Call = { method: "DELETE", path: ["processes", this.id], repeatable: true };
    const gone = ["process_not_found", "sandbox_not_found", "sandbox_stopped"];
    await unless(gone, this.#guest.json(call));
  }

  /** Signals its process group. */
  signal(signal: NodeJS.Signals | number = "SIGTERM"): Promise<void> {
    const path = ["processes", this.id, "signal"];
    return this.#guest.json({ method: "POST", path, json: { signal } });
  }

  resize(size: TerminalSize): Promise<void> {
    const path = ["processes", this.id, "resize"];
    return this.#guest.json({ method: "POST", path, json: size, repeatable: true });
  }

  /** Stops following the process, and leaves it running. `Sandbox.attach` follows it again. */
  detach(): void {
    this.#outcome.reject(new HutchError("cancelled", "this client no longer follows the process"));
    this.#finish();
  }

  async #open(call: Call): Promise<Events> {
    const headers = this.#kept && { "hutch-wake": "true" };
    const events = openEvents(this.#guest, { ...call, headers, signal: this.#following.signal });
    const first = await events.next();
    if (!first.done && first.value.type === "start") this.#pid = first.value.process.pid;
    return events;
  }

  #reopen(how: Pick<Call, "background" | "withdraw"> = {}): Promise<Events> {
    const query = { stdoutOffset: this.stdout.offset, stderrOffset: this.stderr.offset };
    return this.#open({ method: "GET", path: ["processes", this.id, "output"], query, ...how });
  }

  async #follow(events: Events, { signal, onStdout, onStderr }: FollowOptions): Promise<this> {
    this.#guest.followers.add(this);
    const kill = (): void => void this.kill().catch((error: Error) => this.#fail(error));
    signal?.addEventListener("abort", kill, { signal: this.#following.signal });
    Promise.all([
      this.#receive(events),
      onStdout && this.stdout.forEachText(onStdout),
      onStderr && this.stderr.forEachText(onStderr),
    ])
      .then(([exit]) => {
        signal?.throwIfAborted();
        this.#outcome.resolve(exit);
        this.#finish();
      })
      .catch((error: Error) => this.#fail(error));
    if (signal?.aborted) {
      await this.kill();
      signal.throwIfAborted();
    }
    return this;
  }

  async #receive(first: Events): Promise<Exit> {
    for (let events = first; ; events = await this.#reopen({ background: true })) {
      const exit = await unless(["unavailable"], this.#receiveUntilExit(events));
      if (exit) return exit;
      await sleep(RESUME_DELAY_MS);
    }
  }

  async #receiveUntilExit(events: Events): Promise<Exit | undefined> {
    for await (const event of events) {
      if (event.type === "stdout" || event.type === "stderr") {
        const chunk = Buffer.from(event.data, "base64");
        this.#kept?.[event.type].add(event.offset, chunk);
        await this[event.type].push(event.offset, chunk);
      } else if (event.type === "exit") {
        this.stdout.end();
        this.stderr.end();
        return event.exit;
      }
    }
    return undefined;
  }

  #fail(error: Error): void {
    this.#outcome.reject(error);
    this.#finish(error);
  }

  #finish(error?: Error): void {
    this.stdout.end(error);
    this.stderr.end(error);
    this.#following.abort();
    this.#guest.followers.delete(this);
  }
}
