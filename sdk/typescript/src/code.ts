// Runs code in a sandbox's interpreter.

import { readEvents } from "./events.ts";
import type { Guest } from "./guest.ts";
import { KeptOutput } from "./kept-output.ts";
import type { components } from "./openapi.ts";
import type { CodeError, CodeResult } from "./types.ts";

type Schemas = components["schemas"];

export interface CodeOptions extends Omit<Schemas["Cell"], "code"> {
  onStdout?: (text: string) => void;
  onStderr?: (text: string) => void;
  onResult?: (result: CodeResult) => void;
  /** Aborting interrupts the code. */
  signal?: AbortSignal;
}

/** What some code gave. A stream over 1 MiB has its middle cut. */
export interface Execution {
  /** Its last value, as a notebook prints it. */
  text?: string;
  stdout: string;
  stderr: string;
  /** The last 1,000, the last value among them. */
  results: CodeResult[];
  error?: CodeError;
  timedOut: boolean;
}

const MAX_RESULTS = 1000;

export async function runCode(
  guest: Guest,
  code: string,
  options: CodeOptions,
): Promise<Execution> {
  const { onStdout, onStderr, onResult, signal, ...cell } = options;
  const json = { ...cell, code };
  const chunks = await guest.stream({ method: "POST", path: ["code"], json, signal });
  const output = { stdout: new KeptOutput(), stderr: new KeptOutput() };
  const results: CodeResult[] = [];
  let error: CodeError | undefined;
  let timedOut = false;
  for await (const event of readEvents<Schemas["CodeEvent"]>(chunks, "the code's output")) {
    if (event.type === "stdout" || event.type === "stderr") {
      output[event.type].add(output[event.type].size, Buffer.from(event.text));
      (event.type === "stdout" ? onStdout : onStderr)?.(event.text);
    } else if (event.type === "result") {
      if (results.push(event.result) > MAX_RESULTS) results.shift();
      onResult?.(event.result);
    } else if (event.type === "exception") {
      error = event.exception;
    } else if (event.type === "end") {
      timedOut = event.timedOut;
      break;
    }
  }
  const text = results.find((result) => result.isLastValue)?.text;
  return {
    text,
    stdout: output.stdout.text(),
    stderr: output.stderr.text(),
    results,
    error,
    timedOut,
  };
}
