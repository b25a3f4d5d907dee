import assert from "node:assert/strict";

import { eventually, runs } from "./sandbox.ts";

/** Uses the four tools through a connected client, and gives the id of their sandbox. */
export async function useTools(client) {
  const call = (name, input) => client.callTool({ name, arguments: input });
  assert.deepEqual(
    (await client.listTools()).tools.map(({ name }) => name),
    ["runtime_exec", "runtime_read_file", "runtime_write_file", "runtime_list_files"],
  );
  const wrote = await call("runtime_write_file", { path: "é.txt", content: "é" });
  assert.equal(wrote.content[0].text, "Wrote 2 bytes to /workspace/é.txt");
  assert.match((await call("runtime_list_files", {})).content[0].text, /^é\.txt/);
  assert.equal((await call("runtime_read_file", { path: "missing" })).isError, true);

  const command = String.raw`printf '\211PNG\r\n\32\n' >plot; hostname; seq 20000 >&2; false`;
  const failed = await call("runtime_exec", { command });
  assert.deepEqual([failed.isError, failed.structuredContent.exitCode], [false, 1]);
  assert.match(failed.structuredContent.stderr, /^1\n2\n.*cut.*\n20000\n$/is);
  assert.equal((await call("runtime_read_file", { path: "plot" })).content[0].type, "image");
  return failed.structuredContent.stdout.trim();
}

/** Cancels a command once it runs, and sees it end. */
export async function cancelCommand(client, sandbox, { afterProgress }) {
  const controller = new AbortController();
  let hasProgress = false;
  const request = {
    name: "runtime_exec",
    arguments: { command: "sleep 1000", timeoutSeconds: 1000 },
  };
  const options = { signal: controller.signal, onprogress: () => (hasProgress = true) };
  const rejected = assert.rejects(client.callTool(request, options));
  await eventually(async () => (hasProgress || !afterProgress) && runs(sandbox, "sleep 1000"));
  controller.abort();
  await rejected;
  await eventually(async () => !(await runs(sandbox, "sleep 1000")));
}
