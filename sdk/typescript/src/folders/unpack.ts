// Writes a guest's records into a folder of this machine, and nowhere else.

import { randomUUID } from "node:crypto";
import { type BigIntStats, lstatSync } from "node:fs";
import * as fs from "node:fs/promises";
import { basename, dirname } from "node:path";

import { HutchError, InvalidArgumentError } from "../errors.ts";
import type { CopyReport } from "../types.ts";
import { type FolderRecord, isNewer, onDisk } from "./records.ts";

const lookAt = (path: string): BigIntStats | undefined =>
  lstatSync(onDisk(path), { bigint: true, throwIfNoEntry: false });
const draftBeside = (path: string): Buffer => onDisk(`${dirname(path)}/.hutch-${randomUUID()}`);
// Node.js takes seconds, and keeps whole microseconds. The half keeps it from rounding down.
const secondsOf = ({ modifiedNs }: FolderRecord): number =>
  (Number(modifiedNs / 1000n) + 0.5) / 1e6;

/** Follows no link below the root. A file that is replaced stays until the new one is whole. */
export class Unpacker {
  readonly report: CopyReport = { files: 0, bytes: 0, replacedNewer: 0 };
  readonly #root: string;
  readonly #update: boolean;
  // The folders that are known to be no links, with what they get at the end.
  readonly #folders = new Map<string, { seconds: number; mode?: number }>();
  #draft?: { path: Buffer; file: fs.FileHandle };
  #isMidFile = false;

  constructor(root: string, update: boolean) {
    this.#root = root;
    this.#update = update;
  }

  async add(record: FolderRecord): Promise<void> {
    const target = this.#locate(record);
    if (record.kind === "directory") {
      await this.#addFolder(target, record);
    } else if (record.kind === "symlink" && this.#mayWrite(target, record)) {
      const draft = draftBeside(target);
      await fs.symlink(record.data, draft);
      await this.#publish(draft, target, record);
    } else if (record.kind === "part" || record.kind === "file") {
      await this.#addPiece(target, record);
    }
  }

  /** Removes a file that is not whole, and gives the folders their times and modes. */
  async close(): Promise<void> {
    if (this.#draft) {
      await this.#draft.file.close();
      await fs.unlink(this.#draft.path);
    }
    for (const [path, { seconds, mode }] of [...this.#folders].reverse()) {
      const folder = onDisk(`${this.#root}/${path}`);
      // This fails for a folder that is another user's, whose contents have been copied all the same.
      await fs.utimes(folder, seconds, seconds).catch(() => {});
      if (mode !== undefined) await fs.chmod(folder, mode);
    }
  }

  #locate({ kind, path }: FolderRecord): string {
    if (path === "") {
      if (kind === "directory") return this.#root;
      throw new InvalidArgumentError("not_directory", "that is no folder; use download");
    }
    const slash = path.lastIndexOf("/");
    const name = path.slice(slash + 1);
    const isPlain = !["", ".", ".."].includes(name) && basename(name) === name;
    if (slash === 0 || !isPlain || !this.#folders.has(path.slice(0, Math.max(slash, 0)))) {
      throw new HutchError("malformed_data", `${JSON.stringify(path)} lies outside the folder`);
    }
    return `${this.#root}/${path}`;
  }

  async #addFolder(target: string, record: FolderRecord): Promise<void> {
    const folder = onDisk(target);
    const isNew = !lookAt(target);
    if (isNew) await fs.mkdir(folder, { recursive: true, mode: record.mode | 0o700 });
    const present = await (record.path ? fs.lstat(folder) : fs.stat(folder));
    if (!present.isDirectory()) {
      const message = `a file or a link is in the way of the folder ${folder.toString()}`;
      throw new InvalidArgumentError("not_directory", message);
    }
    let mode = isNew ? present.mode & (record.mode | 0o2000) : undefined;
    if (!(present.mode & 0o200)) {
      mode = present.mode & 0o7777;
      await fs.chmod(folder, mode | 0o200);
    }
    this.#folders.set(record.path, { seconds: secondsOf(record), mode });
  }

  #mayWrite(target: string, { modifiedNs }: FolderRecord): boolean {
    const old = lookAt(target);
    if (!old) return true;
    if (this.#update) return isNewer(modifiedNs, old.mtimeNs);
    if (isNewer(old.mtimeNs, modifiedNs)) this.report.replacedNewer++;
    return true;
  }

  async #addPiece(target: string, record: FolderRecord): Promise<void> {
    if (!this.#isMidFile && this.#mayWrite(target, record)) {
      const path = draftBeside(target);
      this.#draft = { path, file: await fs.open(path, "wx", record.mode) };
    }
    this.#isMidFile = record.kind === "part";
    if (!this.#draft) return;
    const { path, file } = this.#draft;
    await file.appendFile(record.data);
    this.report.bytes += record.data.length;
    if (this.#isMidFile) return;
    await file.close();
    this.#draft = undefined;
    await this.#publish(path, target, record);
  }

  async #publish(draft: Buffer, target: string, record: FolderRecord): Promise<void> {
    try {
      await fs.lutimes(draft, secondsOf(record), secondsOf(record));
      await fs.rename(draft, onDisk(target));
    } catch (error) {
      await fs.unlink(draft);
      throw error;
    }
    this.report.files++;
  }
}
