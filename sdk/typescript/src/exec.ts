import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { commandFields, startOnce } from "./command.ts";
import { CommandError } from "./errors.ts";
import type { Guest } from "./guest.ts";
import { KeptOutput } from "./kept-output.ts";
import { unless } from "./problem.ts";
import { type FollowOptions, Process } from "./process.ts";
import type { Command, CommandSettings, ExecResult } from "./types.ts";

export interface ExecOptions extends CommandSettings, FollowOptions {
  /** All of its input. */
  stdin?: string | Uint8Array;
  /** Throw a CommandError unless it exits with 0. */
  check?: boolean;
}

type Encoding = "utf8" | "base64";
type RunOptions = Omit<ExecOptions, "check">;

// Larger input is streamed, because a JSON body has a size limit.
const MAX_INLINE_INPUT = 32 * 1024;
const KILL_INTERVAL_MS = 100;

function resultOf(guest: Guest, id: string, encoding: Encoding): Promise<ExecResult> {
  return guest.json({ method: "GET", path: ["processes", id, "result"], query: { encoding } });
}

/** Repeats the kill until the command ends, because it may not have reached the guest yet. */
async function killUntil(ended: Promise<unknown>, guest: Guest, id: string): Promise<void> {
  // Once the command has ended, or has been withdrawn, no kill need wait for a busy service.
  const over = new AbortController();
  const hasEnded = Promise.allSettled([ended]).finally(() => over.abort());
  const path = ["processes", id];
  do {
    const kill = guest.json({ method: "DELETE", path, repeatable: true, withdraw: over.signal });
    await unless(["process_not_found"], kill);
  } while (!(await Promise.race([hasEnded, sleep(KILL_INTERVAL_MS)])));
}

async function runInOneCall(
  guest: Guest,
  command: Command,
  { signal, stdin = "", ...settings }: Omit<RunOptions, "onStdout" | "onStderr">,
  encoding: Encoding,
): Promise<ExecResult> {
  signal?.throwIfAborted();
  const stdinBase64 = Buffer.from(stdin).toString("base64");
  const json = { ...settings, stdinBase64, encoding, ...commandFields(command) };
  const result = startOnce(
    () => guest.json<ExecResult>({ method: "POST", path: ["exec"], json, withdraw: signal }),
    () => resultOf(guest, json.id, encoding),
  );
  if (!signal) return result;

  const failedKill = Promise.withResolvers<never>();
  const listener = addAbortListener(signal, () => {
    killUntil(result, guest, json.id).catch(failedKill.reject);
  });
  try {
    const ended = await Promise.race([result, failedKill.promise]);
    signal.throwIfAborted();
    return ended;
  } finally {
    listener[Symbol.dispose]();
  }
}

async function runStreaming(
  guest: Guest,
  command: Command,
  { stdin, ...options }: RunOptions,
  encoding: Encoding,
): Promise<ExecResult> {
  const openStdin = stdin !== undefined;
  const [stdout, stderr] = [new KeptOutput(), new KeptOutput()];
  const process = await Process.spawn(
    guest,
    command,
    { ...options, openStdin },
    { stdout, stderr },
  );
  const encode = (output: KeptOutput): string =>
    encoding === "utf8" ? output.text() : output.bytes().toString("base64");
  try {
    const [exit] = await Promise.all([process.wait(), openStdin && process.stdin.end(stdin)]);
    return {
      ...exit,
      id: process.id,
      stdout: encode(stdout),
      stdoutBytes: stdout.size,
      stdoutTruncated: stdout.isCut,
      stderr: encode(stderr),
      stderrBytes: stderr.size,
      stderrTruncated: stderr.isCut,
    };
  } catch (error) {
    process.detach();
    await unless(["unavailable"], process.kill());
    throw error;
  }
}

async function run(
  guest: Guest,
  command: Command,
  { onStdout, onStderr, ...options }: RunOptions,
  encoding: Encoding,
): Promise<ExecResult> {
  return onStdout || onStderr || (options.stdin?.length ?? 0) > MAX_INLINE_INPUT
    ? runStreaming(guest, command, { ...options, onStdout, onStderr }, encoding)
    : runInOneCall(guest, command, options, encoding);
}

export async function execText(
  guest: Guest,
  command: Command,
  { check, ...options }: ExecOptions,
): Promise<ExecResult> {
  const result = await run(guest, command, options, "utf8");
  if (check && result.exitCode !== 0) throw new CommandError(result);
  return result;
}

export async function execBytes(
  guest: Guest,
  command: Command,
  { check, ...options }: ExecOptions,
): Promise<ExecResult<Uint8Array>> {
  const encoded = await run(guest, command, options, "base64");
  const stdout = Buffer.from(encoded.stdout, "base64");
  const stderr = Buffer.from(encoded.stderr, "base64");
  const result = { ...encoded, stdout, stderr };
  if (check && result.exitCode !== 0) throw new CommandError(result);
  return result;
}
