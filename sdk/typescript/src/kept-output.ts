// Makes a command's result from its streamed output, as the service would (api/format.cc).

const HALF = 512 * 1024;

// In Latin-1, the part of a UTF-8 character that is left on each side of a cut.
const SPLIT_END = /([\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xff][\x80-\xbf]{2})?$/;
const SPLIT_START = /^[\x80-\xbf]{0,3}/;

function lengthOfMatch(pattern: RegExp, bytes: Buffer): number {
  return pattern.exec(bytes.toString("latin1"))?.[0].length ?? 0;
}

/** The first and the last 512 KiB of a stream. */
export class KeptOutput {
  /** How much the process wrote. */
  size = 0;
  #chunks: Uint8Array[] = [];
  #length = 0;

  add(offset: number, chunk: Uint8Array): void {
    this.size = offset + chunk.length;
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    // Cutting copies all that is kept, so it waits until as much again has come.
    if (this.#length > 4 * HALF) {
      this.#chunks = [this.bytes()];
      this.#length = 2 * HALF;
    }
  }

  get isCut(): boolean {
    return this.size > Math.min(this.#length, 2 * HALF);
  }

  bytes(): Buffer {
    const all = Buffer.concat(this.#chunks);
    return all.length > 2 * HALF
      ? Buffer.concat([all.subarray(0, HALF), all.subarray(-HALF)])
      : all;
  }

  text(): string {
    const bytes = this.bytes();
    if (!this.isCut) return bytes.toString();
    const head = bytes.subarray(0, HALF - lengthOfMatch(SPLIT_END, bytes.subarray(HALF - 3, HALF)));
    const tail = bytes.subarray(HALF + lengthOfMatch(SPLIT_START, bytes.subarray(HALF, HALF + 3)));
    const cut = this.size - head.length - tail.length;
    return `${head.toString()}\n[... ${cut} of ${this.size} bytes cut here ...]\n${tail.toString()}`;
  }
}
