// Usage: one-call.ts ACTION [PATH]. The twin of tests/e2e/sdk/one_call.py.

import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";

import { HutchError, Sandbox } from "hutch";

const interrupt = new AbortController();
process.once("SIGINT", () => interrupt.abort());

async function act(action?: string, path = ""): Promise<string> {
  const { signal } = interrupt;
  if (action === "create" || action === "hold") {
    const { id } = await Sandbox.create({ leaseSeconds: 6, signal });
    if (action === "hold") await text(process.stdin);
    return id;
  }
  const sbx = await Sandbox.connect("box");
  if (action === "exec") return (await sbx.exec("true", { signal })).stdout;
  if (action === "stream") return (await sbx.exec("true", { signal, onStdout() {} })).stdout;
  if (action === "upload") await sbx.files.upload(path, "file");
  if (action === "pipe") await sbx.files.write("file", createReadStream(path));
  return "";
}

try {
  process.stdout.write(await act(...process.argv.slice(2)));
} catch (error) {
  if (!(error instanceof HutchError)) throw error;
  const delay = error.retryAfterSeconds;
  const advice = delay === undefined ? "" : ` (try again in ${delay} s)`;
  console.error(`${error.name} ${error.code}: ${error.message}${advice}`);
  process.exitCode = 1;
}
