// A folder as the records that the service's folder routes carry. A name need not be UTF-8, so
// here each path is a string of bytes: one character for each.

import { HutchError, ServiceUnavailableError } from "../errors.ts";
import { errorOf, type Problem } from "../problem.ts";

export const PIECE_SIZE = 256 * 1024;

export interface FolderRecord {
  kind: string;
  path: string;
  mode: number;
  modifiedNs: bigint;
  data: Buffer;
}

export const toBytePath = (text: string): string => Buffer.from(text).toString("latin1");
export const onDisk = (path: string): Buffer => Buffer.from(path, "latin1");

/** By whole milliseconds, since not every client and file system keeps more. */
export function isNewer(oneNs: bigint, otherNs: bigint): boolean {
  return oneNs / 1_000_000n > otherNs / 1_000_000n;
}

export function encodeRecord({ kind, path, mode, modifiedNs, data }: FolderRecord): Buffer {
  const head = `${kind} ${mode.toString(8)} ${modifiedNs} ${path.length} ${data.length}\n`;
  return Buffer.concat([onDisk(head + path), data]);
}

export async function* readRecords(chunks: AsyncIterable<Uint8Array>): AsyncIterable<FolderRecord> {
  let pending = Buffer.alloc(0);
  let hasEnded = false;
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    for (let path; !hasEnded && (path = pending.indexOf("\n") + 1) > 0;) {
      const head = /^(\w+) ([0-7]+) (\d+) (\d{1,4}) (\d{1,6})\n$/.exec(
        pending.toString("latin1", 0, path),
      );
      if (!head) throw new HutchError("malformed_data", "a folder's stream is malformed");
      const [, kind = "", mode = "", time = "", pathSize, size] = head;
      const body = path + Number(pathSize);
      const end = body + Number(size);
      if (end > pending.length) break;
      const record = {
        kind,
        path: pending.toString("latin1", path, body),
        mode: parseInt(mode, 8) & 0o777,
        modifiedNs: BigInt(time),
        data: pending.subarray(body, end),
      };
      pending = pending.subarray(end);
      if (kind === "error") throw errorOf(JSON.parse(record.data.toString()) as Problem);
      hasEnded = kind === "end";
      if (!hasEnded) yield record;
    }
  }
  if (!hasEnded) {
    throw new ServiceUnavailableError("the folder's stream broke off", { mayHaveArrived: true });
  }
}
