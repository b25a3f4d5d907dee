// Reads a folder of this machine as records.

import type { BigIntStats } from "node:fs";
import { lstat, open, readdir, readlink, stat } from "node:fs/promises";

import { isNamed, readRules, type Rule, rulesAbove, rulesOf } from "./ignore.ts";
import { type FolderRecord, isNewer, onDisk, PIECE_SIZE, toBytePath } from "./records.ts";

async function* piecesOf(
  local: Buffer,
  head: FolderRecord,
  size: number,
): AsyncIterable<FolderRecord> {
  const file = await open(local);
  try {
    for (let kind = "part"; kind === "part";) {
      const buffer = Buffer.allocUnsafe(Math.min(size + 4096, PIECE_SIZE));
      const { bytesRead } = await file.read(buffer);
      size = Math.max(size - bytesRead, 0);
      kind = bytesRead === 0 || (size === 0 && bytesRead < buffer.length) ? "file" : "part";
      yield { ...head, kind, data: buffer.subarray(0, bytesRead) };
    }
  } finally {
    await file.close();
  }
}

/** Leaves out sockets, pipes and devices, and each file that is no newer than `theirs` says. */
export async function* pack(
  root: string,
  { exclude = [], gitignore = false }: { exclude?: string[]; gitignore?: boolean },
  theirs: Map<string, bigint>,
): AsyncIterable<FolderRecord> {
  const excluded = rulesOf(exclude.map((line) => toBytePath(line.replace(/^\.\//, "/"))));
  const { way, rules } = gitignore ? rulesAbove(root) : { way: "", rules: [] };

  async function* visit(
    path: string,
    info: BigIntStats,
    ignored: Rule[],
  ): AsyncIterable<FolderRecord> {
    const local = onDisk(`${root}/${path}`);
    const modifiedNs = info.mtimeNs > 0n ? info.mtimeNs : 0n;
    const mode = Number(info.mode) & 0o777;
    const head = { kind: "directory", path, mode, modifiedNs, data: Buffer.alloc(0) };
    if (info.isSymbolicLink()) {
      yield { ...head, kind: "symlink", data: await readlink(local, "buffer") };
    } else if (info.isDirectory()) {
      yield head;
      const prefix = path && `${path}/`;
      if (gitignore)
        ignored = ignored.concat(readRules(`${root}/${prefix}.gitignore`, way + prefix));
      for (const entry of await readdir(local, "latin1")) {
        const below = await lstat(onDisk(`${root}/${prefix}${entry}`), { bigint: true });
        const name = prefix + entry + (below.isDirectory() ? "/" : "");
        // A rule such as "logs" must not damage the repository itself.
        const isGits = (way + name).split("/").includes(".git");
        if (isNamed(excluded, name) || (!isGits && isNamed(ignored, way + name))) continue;
        yield* visit(prefix + entry, below, ignored);
      }
    } else if (info.isFile() && isNewer(modifiedNs, theirs.get(path) ?? -1_000_000n)) {
      yield* piecesOf(local, head, Number(info.size));
    }
  }

  yield* visit("", await stat(onDisk(root), { bigint: true }), rules);
}
