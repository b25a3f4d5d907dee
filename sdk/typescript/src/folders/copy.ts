// Copies a folder in or out as one stream.

import { opendir } from "node:fs/promises";

import type { Guest } from "../guest.ts";
import { unless } from "../problem.ts";
import type { CopyReport } from "../types.ts";
import { pack } from "./pack.ts";
import { encodeRecord, type FolderRecord, PIECE_SIZE, readRecords, toBytePath } from "./records.ts";
import { Unpacker } from "./unpack.ts";

export interface CopyOptions {
  /** What to leave out, each as a line of a .gitignore. */
  exclude?: string[];
  /** Also leaves out what the .gitignore files name. */
  gitignore?: boolean;
  /** Copies only the files that are missing or older at the destination. */
  update?: boolean;
  /** Gets how many files and bytes have been copied so far. */
  onProgress?: (files: number, bytes: number) => void;
  /** The guest user to act as, such as "root". */
  user?: string;
  signal?: AbortSignal;
}

async function* read(
  guest: Guest,
  path: string,
  { exclude, gitignore, user, signal }: CopyOptions,
  contents: boolean,
): AsyncIterable<FolderRecord> {
  const query = { path, exclude, gitignore, user, contents };
  yield* readRecords(await guest.stream({ method: "GET", path: ["folder"], query, signal }));
}

export async function uploadFolder(
  guest: Guest,
  localPath: string,
  path: string,
  options: CopyOptions,
): Promise<CopyReport> {
  const { update, user, signal, onProgress } = options;
  await (await opendir(localPath)).close();
  // This only spares sending what the guest would keep.
  const theirs = new Map<string, bigint>();
  const list = async (): Promise<void> => {
    for await (const each of read(guest, path, options, false))
      theirs.set(each.path, each.modifiedNs);
  };
  if (update) await unless(["file_not_found", "permission_denied"], list());

  async function* content(): AsyncIterable<Uint8Array> {
    const batch = [];
    let [files, bytes, size] = [0, 0, 0];
    for await (const record of pack(toBytePath(localPath), options, theirs)) {
      batch.push(encodeRecord(record));
      if (record.kind === "file" || record.kind === "symlink") files++;
      if (record.kind !== "symlink") bytes += record.data.length;
      size += record.data.length + 100;
      if (size < PIECE_SIZE) continue;
      size = 0;
      yield Buffer.concat(batch.splice(0));
      onProgress?.(files, bytes);
    }
    yield Buffer.concat([...batch, Buffer.from("end 0 0 0 0\n")]);
    onProgress?.(files, bytes);
  }
  const query = { path, update, user };
  return guest.json({ method: "PUT", path: ["folder"], query, content, signal, repeatable: true });
}

export async function downloadFolder(
  guest: Guest,
  path: string,
  localPath: string,
  options: CopyOptions,
): Promise<CopyReport> {
  const unpacker = new Unpacker(toBytePath(localPath), options.update ?? false);
  try {
    for await (const record of read(guest, path, options, true)) {
      await unpacker.add(record);
      options.onProgress?.(unpacker.report.files, unpacker.report.bytes);
    }
  } finally {
    await unpacker.close();
  }
  return unpacker.report;
}
