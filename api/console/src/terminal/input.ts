// A guest can ask the terminal questions without end, and never read the answers.
const MAX_WAITING = 1 << 20;

/** Sends one request at a time, since two could overtake each other. Later input waits in order. */
export class InputQueue {
  readonly #send: (bytes: Blob) => Promise<void>;
  #waiting: Uint8Array<ArrayBuffer>[] = [];
  #waitingSize = 0;
  #isSending = false;

  /** `send` must not throw. */
  constructor(send: (bytes: Blob) => Promise<void>) {
    this.#send = send;
  }

  push(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.#waitingSize > MAX_WAITING) return;
    this.#waiting.push(bytes);
    this.#waitingSize += bytes.length;
    if (!this.#isSending) void this.#drain();
  }

  /** After a loss, the rest of a command line must not be sent without its start. */
  clear(): void {
    this.#waiting = [];
    this.#waitingSize = 0;
  }

  async #drain(): Promise<void> {
    this.#isSending = true;
    while (this.#waiting.length > 0) {
      const bytes = new Blob(this.#waiting);
      this.clear();
      await this.#send(bytes);
    }
    this.#isSending = false;
  }
}
