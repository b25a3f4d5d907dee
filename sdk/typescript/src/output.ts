import { buffer } from "node:stream/consumers";

import { decode, splitLines } from "./text.ts";

const MAX_BUFFERED = 8 * 1024 * 1024;
const NEWLINE = 0x0a;

/**
 * One output stream of a process. Iterating gives its bytes, and may stop and go on later.
 *
 * While something reads it, the process waits for that reader and nothing is lost. While nothing
 * does, the process runs on and the latest 8 MiB are kept.
 */
export class Output implements AsyncIterable<Uint8Array> {
  #chunks: Uint8Array[] = [];
  #buffered = 0;
  #offset = 0;
  #lostBytes = 0;
  #readers = 0;
  #end?: { error?: Error };
  #change = Promise.withResolvers<undefined>();

  /** How much was dropped because nothing was reading. */
  get lostBytes(): number {
    return this.#lostBytes;
  }

  /** How far the stream has been received. @internal */
  get offset(): number {
    return this.#offset;
  }

  [Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    return this.#read();
  }

  /** Each line as it arrives, without its end. */
  lines(): AsyncGenerator<string> {
    return splitLines(this.#read(NEWLINE));
  }

  /** All the rest, once the process has ended. */
  bytes(): Promise<Uint8Array> {
    return buffer(this);
  }

  async text(): Promise<string> {
    return (await buffer(this)).toString();
  }

  /** Gives each piece of text to `listener` as it arrives. */
  async forEachText(listener: (text: string) => void): Promise<void> {
    for await (const text of decode(this)) listener(text);
  }

  /** @internal */
  async push(offset: number, chunk: Uint8Array): Promise<void> {
    this.#lostBytes += offset - this.#offset;
    this.#offset = offset + chunk.length;
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    this.#notify();
    while (this.#buffered > MAX_BUFFERED && !this.#end) {
      if (this.#readers > 0) await this.#change.promise;
      else this.#lostBytes += this.#take().length;
    }
  }

  /** @internal */
  end(error?: Error): void {
    this.#end ??= { error };
    this.#notify();
  }

  async *#read(lastByte?: number): AsyncGenerator<Uint8Array> {
    this.#readers++;
    try {
      while (this.#chunks.length > 0 || !this.#end) {
        if (this.#chunks.length > 0) yield this.#take(lastByte);
        else await this.#change.promise;
      }
      if (this.#end.error) throw this.#end.error;
    } finally {
      this.#readers--;
      this.#notify();
    }
  }

  /** The oldest chunk, or only up to `lastByte`, so that a line reader that stops loses nothing. */
  #take(lastByte?: number): Uint8Array {
    const chunk = this.#chunks.shift() ?? new Uint8Array();
    const size = (lastByte && chunk.indexOf(lastByte) + 1) || chunk.length;
    if (size < chunk.length) this.#chunks.unshift(chunk.subarray(size));
    this.#buffered -= size;
    this.#notify();
    return chunk.subarray(0, size);
  }

  #notify(): void {
    this.#change.resolve(undefined);
    this.#change = Promise.withResolvers();
  }
}
