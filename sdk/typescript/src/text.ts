import { StringDecoder } from "node:string_decoder";

import { HutchError } from "./errors.ts";

// The guest is untrusted, so the length of a line is bounded.
const LONGEST_LINE = 64 * 1024 * 1024;

/** Decodes UTF-8 as it arrives. A character may span two chunks. */
export async function* decode(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new StringDecoder();
  for await (const chunk of chunks) {
    const text = decoder.write(chunk);
    if (text) yield text;
  }
  const rest = decoder.end();
  if (rest) yield rest;
}

/** The lines of a stream of UTF-8, without their ends. */
export async function* splitLines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let line = "";
  for await (const text of decode(chunks)) {
    const [first, ...others] = text.split("\n");
    line += first ?? "";
    for (const next of others) {
      yield line.endsWith("\r") ? line.slice(0, -1) : line;
      line = next;
    }
    if (line.length > LONGEST_LINE) {
      throw new HutchError("limit_exceeded", "a line is over 64 MiB; read the output as bytes");
    }
  }
  if (line) yield line;
}
