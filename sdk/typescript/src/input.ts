import { ConflictError } from "./errors.ts";
import type { Content } from "./exchange.ts";
import type { Guest } from "./guest.ts";

/** The standard input of a process. Writes arrive in the order of their calls. */
export class Input {
  readonly #guest: Guest;
  readonly #processId: string;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(guest: Guest, processId: string) {
    this.#guest = guest;
    this.#processId = processId;
  }

  /** Resolves once the process has taken it all. */
  async write(content: Content): Promise<void> {
    if (!(await this.#send(content, false))) {
      throw new ConflictError("conflict", "the process has ended, or its input is closed");
    }
  }

  /** Closes the input, after any last content. The process need not read it all. */
  async end(content: Content = ""): Promise<void> {
    await this.#send(content, true);
  }

  async #send(content: Content, close: boolean): Promise<boolean> {
    const path = ["processes", this.#processId, "stdin"];
    const write = this.#lastWrite.then(() =>
      this.#guest.json<{ accepted: boolean }>({ method: "POST", path, query: { close }, content }),
    );
    this.#lastWrite = write.catch(() => {});
    return (await write).accepted;
  }
}
