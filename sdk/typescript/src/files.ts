import { createReadStream, createWriteStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

import { canSendAgain, type Content } from "./exchange.ts";
import { type CopyOptions, downloadFolder, uploadFolder } from "./folders/copy.ts";
import { Watch, type WatchOptions } from "./folders/watch.ts";
import type { Guest } from "./guest.ts";
import { unless } from "./problem.ts";
import type { Call } from "./transport.ts";
import type { CopyReport, FileInfo } from "./types.ts";

export interface FileOptions {
  /** The guest user to act as, such as "root". */
  user?: string;
  signal?: AbortSignal;
}

type ReadOptions = FileOptions & { offset?: number; length?: number };
type WriteOptions = FileOptions & { mode?: number };

function fileCall(
  method: Call["method"],
  route: string[],
  { signal, ...options }: FileOptions,
  query: Call["query"],
): Call {
  return { method, path: ["files", ...route], query: { ...options, ...query }, signal };
}

/** A sandbox's files. A relative path starts at the working folder. */
export class Files {
  readonly #guest: Guest;

  constructor(guest: Guest) {
    this.#guest = guest;
  }

  async read(path: string, options: ReadOptions = {}): Promise<string> {
    return (await buffer(await this.stream(path, options))).toString();
  }

  async readBytes(path: string, options: ReadOptions = {}): Promise<Uint8Array> {
    return buffer(await this.stream(path, options));
  }

  stream(path: string, options: ReadOptions = {}): Promise<AsyncIterable<Uint8Array>> {
    return this.#guest.stream(fileCall("GET", [], options, { path }));
  }

  /** Replaces the file atomically, and makes missing folders. */
  write(path: string, content: Content, options: WriteOptions = {}): Promise<FileInfo> {
    return this.#write(path, content, options);
  }

  /** Copies a file of this machine into the sandbox, with its permissions. */
  async upload(localPath: string, path: string, options: WriteOptions = {}): Promise<FileInfo> {
    const file = await stat(localPath);
    async function* chunks(): AsyncIterable<Uint8Array> {
      yield* createReadStream(localPath);
    }
    const content = file.isFile() ? chunks : chunks();
    return this.#write(path, content, { mode: file.mode & 0o777, ...options });
  }

  async download(path: string, localPath: string, options: ReadOptions = {}): Promise<void> {
    await pipeline(await this.stream(path, options), createWriteStream(localPath));
  }

  /** Copies what a folder of this machine holds into `path`, with modes and times. */
  uploadFolder(localPath: string, path: string, options: CopyOptions = {}): Promise<CopyReport> {
    return uploadFolder(this.#guest, localPath, path, options);
  }

  /** The other way. It writes nothing outside `localPath`, whatever the guest holds. */
  downloadFolder(path: string, localPath: string, options: CopyOptions = {}): Promise<CopyReport> {
    return downloadFolder(this.#guest, path, localPath, options);
  }

  /** Resolves once the watch is in place, so that no later change is missed. */
  watch(path = ".", options: WatchOptions = {}): Promise<Watch> {
    return Watch.start(this.#guest, path, options);
  }

  async list(path = ".", options: FileOptions & { depth?: number } = {}): Promise<FileInfo[]> {
    const call = fileCall("GET", ["list"], options, { path });
    return (await this.#guest.json<{ entries: FileInfo[] }>(call)).entries;
  }

  stat(path: string, options: FileOptions & { followLinks?: boolean } = {}): Promise<FileInfo> {
    return this.#guest.json(fileCall("GET", ["stat"], options, { path }));
  }

  async exists(path: string, options: FileOptions = {}): Promise<boolean> {
    const info = await unless(["file_not_found", "not_directory"], this.stat(path, options));
    return info !== undefined;
  }

  remove(path: string, options: FileOptions & { recursive?: boolean } = {}): Promise<void> {
    return this.#guest.json(fileCall("DELETE", [], options, { path }));
  }

  rename(path: string, to: string, options: FileOptions = {}): Promise<void> {
    return this.#guest.json(fileCall("POST", ["rename"], options, { path, to }));
  }

  /** Makes a folder and its missing parents. */
  mkdir(path: string, options: FileOptions = {}): Promise<void> {
    return this.#guest.json(fileCall("POST", ["mkdir"], options, { path }));
  }

  symlink(target: string, path: string, options: FileOptions = {}): Promise<void> {
    return this.#guest.json(fileCall("POST", ["symlink"], options, { path, target }));
  }

  chmod(path: string, mode: number, options: FileOptions = {}): Promise<void> {
    return this.#guest.json(fileCall("POST", ["chmod"], options, { path, mode: mode.toString(8) }));
  }

  #write(path: string, content: Call["content"], options: WriteOptions): Promise<FileInfo> {
    const query = { path, mode: options.mode?.toString(8) };
    const call = { ...fileCall("PUT", [], options, query), content };
    return this.#guest.json({ ...call, repeatable: canSendAgain(call) });
  }
}
