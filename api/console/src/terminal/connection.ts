import { call, stream } from "../api/client.ts";
import { bytesOf } from "../bytes.ts";
import { loadOf } from "../sandbox/load.ts";
import { InputQueue } from "./input.ts";
import { Screen } from "./screen.ts";
import { findOrStartShell } from "./shell.ts";

const PROCESS = "/v1/sandboxes/{id}/processes/{process}";
const REPLAY_SIZE = 128 * 1024;
const INPUT_TIMEOUT_MS = 60_000;
const RESIZE_DELAY_MS = 150;
// Above this the service takes a sandbox for busy. See "Idle pause" in docs/lifecycle.md.
const BUSY_CPU_PERCENT = 5;

export type Status =
  | { kind: "connecting" | "connected" | "resting" }
  | { kind: "exited"; code: number }
  | { kind: "failed"; error: unknown };

/**
 * Joins a Screen to a shell in a guest.
 *
 * The stream of output keeps the sandbox awake, and takes one of the browser's six connections. So
 * the terminal closes it, and rests, while its tab is hidden and once it has been quiet for as long
 * as the sandbox may idle. The shell runs on, and the next stream resumes where the last one ended.
 */
export class Connection {
  readonly screen: Screen;
  readonly #id: string;
  readonly #report: (status: Status) => void;
  readonly #path: Promise<{ id: string; process: string }>;
  readonly #input = new InputQueue((bytes) => this.#sendInput(bytes));
  readonly #closing = new AbortController();
  #status: Status = { kind: "connecting" };
  #following?: AbortController;
  #offset = 0;
  #replayEnd = 0;
  #sentSize = "";
  #restAfterSeconds = 0;
  #restTimer?: number;
  #resizeTimer?: number;

  constructor(
    id: string,
    parent: HTMLElement,
    report: (status: Status) => void,
    onLeave: () => void,
  ) {
    this.#id = id;
    this.#report = report;
    this.screen = new Screen(parent, {
      onInput: (bytes) => this.#takeInput(bytes),
      onResize: () => this.#resizeSoon(),
      onLeave,
    });
    this.#path = findOrStartShell(id, this.screen.size).then((shell) => {
      this.#replayEnd = shell.stdoutBytes;
      this.#offset = Math.max(0, shell.stdoutBytes - REPLAY_SIZE);
      return { id, process: shell.id };
    });
    const onVisibility = (): void => (document.hidden ? this.#rest() : this.resume());
    document.addEventListener("visibilitychange", onVisibility, { signal: this.#closing.signal });
    void this.#follow();
  }

  /** 0 is never. */
  restAfter(seconds: number): void {
    this.#restAfterSeconds = seconds;
    if (this.#status.kind === "connected") this.#noteActivity();
  }

  resume(): void {
    if (this.#status.kind === "resting") void this.#follow();
  }

  /** The shell runs on, and gets the input that is waiting. */
  close(): void {
    this.#closing.abort();
    this.#hangUp({ kind: "resting" });
    this.screen.dispose();
  }

  #setStatus(status: Status): void {
    this.#status = status;
    if (!this.#closing.signal.aborted) this.#report(status);
  }

  get #isOver(): boolean {
    return this.#status.kind === "exited" || this.#status.kind === "failed";
  }

  #hangUp(status: Status): void {
    this.#following?.abort();
    clearTimeout(this.#restTimer);
    clearTimeout(this.#resizeTimer);
    if (!this.#isOver) this.#setStatus(status);
  }

  #rest(): void {
    this.#hangUp({ kind: "resting" });
  }

  /** Following does not wake a paused sandbox: the stream waits. */
  async #follow(): Promise<void> {
    const { signal } = (this.#following = new AbortController());
    this.#setStatus({ kind: "connecting" });
    try {
      const request = { path: await this.#path, query: { stdoutOffset: this.#offset }, signal };
      for await (const event of stream("get", `${PROCESS}/output`, request)) {
        if (signal.aborted) return;
        if (event.type === "exit")
          return this.#hangUp({ kind: "exited", code: event.exit.exitCode });
        if (event.type === "start") {
          if (document.hidden) return this.#rest();
          this.#setStatus({ kind: "connected" });
          this.#resizeSoon();
          this.#noteActivity();
        } else if (event.type === "stdout") {
          const bytes = bytesOf(atob(event.data));
          this.#offset = event.offset + bytes.length;
          this.#noteActivity();
          await this.screen.write(bytes, this.#offset <= this.#replayEnd);
        }
      }
      throw new Error("The connection to the shell broke.");
    } catch (error) {
      if (!signal.aborted) this.#hangUp({ kind: "failed", error });
    }
  }

  #noteActivity(): void {
    clearTimeout(this.#restTimer);
    if (this.#restAfterSeconds === 0) return;
    const timer = setTimeout(
      () =>
        void this.#isGuestBusy().then((isBusy) => {
          if (timer !== this.#restTimer || this.#status.kind !== "connected") return;
          // A silent build keeps the sandbox awake in any case, and its end should be seen.
          if (isBusy) this.#noteActivity();
          else this.#rest();
        }),
      // A longer delay overflows, and the timer fires at once.
      Math.min(this.#restAfterSeconds * 1000, 2 ** 31 - 1),
    );
    this.#restTimer = timer;
  }

  #isGuestBusy(): Promise<boolean> {
    return loadOf(this.#id).then(
      ({ cpuPercent }) => cpuPercent > BUSY_CPU_PERCENT,
      () => false,
    );
  }

  #takeInput(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.#isOver) return;
    this.resume();
    this.#noteActivity();
    this.#input.push(bytes);
  }

  async #sendInput(bytes: Blob): Promise<void> {
    try {
      const path = await this.#path;
      await call("post", `${PROCESS}/stdin`, {
        path,
        bytes,
        signal: AbortSignal.timeout(INPUT_TIMEOUT_MS),
      });
    } catch (error) {
      this.#input.clear();
      this.#hangUp({ kind: "failed", error });
    }
  }

  #resizeSoon(): void {
    clearTimeout(this.#resizeTimer);
    // The stream reports whatever would make this fail.
    this.#resizeTimer = setTimeout(
      () => void this.#resize().catch(() => undefined),
      RESIZE_DELAY_MS,
    );
  }

  async #resize(): Promise<void> {
    const json = this.screen.size;
    if (this.#status.kind !== "connected" || JSON.stringify(json) === this.#sentSize) return;
    // A resize would wake a sandbox that has paused under the stream.
    const { state } = await call("get", "/v1/sandboxes/{id}", { path: { id: this.#id } });
    if (state !== "running") return;
    await call("post", `${PROCESS}/resize`, { path: await this.#path, json });
    this.#sentSize = JSON.stringify(json);
  }
}
