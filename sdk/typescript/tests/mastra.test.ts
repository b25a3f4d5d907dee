import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

import { Agent } from "@mastra/core/agent";
import { createCodeMode, createTool } from "@mastra/core/tools";
import { LocalSandbox, Workspace } from "@mastra/core/workspace";
import { Hutch, Sandbox } from "hutch";
import { HutchCodeModeTransport, HutchSandbox } from "hutch/mastra";
import { z } from "zod";

import { resultsSeenBy, scripted } from "./support/model.ts";
import { assertGone, DEFAULT, eventually, MINIMAL, runs } from "./support/sandbox.ts";

const echo = createTool({
  id: "echo-text",
  description: "Gives its text back",
  inputSchema: z.object({ text: z.string() }),
  execute: async ({ text }) => text,
});

/** What an agent's model is told when it writes this program. */
async function runProgram(code, { sandbox, workspace, timeout = 600_000 }) {
  const config = { tools: { echo }, sandbox, timeout };
  const { tool, instructions } = createCodeMode(config, new HutchCodeModeTransport());
  const model = scripted([tool.id, { code }]);
  const tools = { [tool.id]: tool };
  await new Agent({ id: "a", name: "A", instructions, model, tools, workspace }).generate("Work.");
  return resultsSeenBy(model)[0].value;
}

test("a workspace runs commands, and a later one finds its processes", async () => {
  const options = { ...MINIMAL, id: "desk", env: { WHO: "ann" }, workingDirectory: "/tmp" };
  const sandbox = new HutchSandbox(options);
  const workspace = new Workspace({ sandbox });
  await sandbox.writeFiles([{ path: "/tmp/note", content: "a note" }]);
  const result = await sandbox.executeCommand("echo $WHO $PWD; cat note; echo", ["; $(id)"]);
  assert.deepEqual([result.success, result.stdout], [true, "ann /tmp\na note; $(id)\n"]);
  assert.ok((await sandbox.executeCommand("sleep 1000", [], { timeout: 100 })).timedOut);

  const controller = new AbortController();
  const aborted = sandbox.executeCommand("sleep 1000", [], { abortSignal: controller.signal });
  await eventually(async () => runs(await sandbox.instance(), "sleep 1000"));
  controller.abort();
  assert.ok((await aborted).killed);

  const { pid } = await sandbox.processes.spawn("echo up; cat");
  await workspace.stop();
  assert.equal((await sandbox.getInfo()).metadata.state, "paused");

  const later = new HutchSandbox(options);
  const listed = await later.processes.list();
  assert.deepEqual(
    listed.map((each) => [each.pid, each.running]),
    [[pid, true]],
  );
  const handle = await later.processes.get(pid);
  await handle.sendStdin("more");
  await eventually(() => handle.stdout === "up\nmore");
  assert.equal(await later.processes.kill(pid), true);
  assert.equal(await later.processes.get("no such/process"), undefined);
  await new Workspace({ sandbox: later }).destroy();
  await assertGone("desk");
});

test("a Code Mode program passes NUL bytes, and cannot read a file of the host", async () => {
  writeFileSync("private", "of the host");
  await using sbx = await Sandbox.create(DEFAULT);
  const workspace = new Workspace({ sandbox: new HutchSandbox({ sandbox: sbx }) });
  const code = String.raw`
    const { readFile } = await import("node:fs/promises");
    const { hostname } = await import("node:os");
    const failure = (error: any): string => error.code ?? error.message;
    process.stdout.write("half a line");
    console.log("logged");
    return {
      host: hostname(),
      file: await readFile(${JSON.stringify(resolve("private"))}, "utf8").catch(failure),
      echoed: await external_echo_text({ text: "a\0CODEMODE\0\né" }),
      refused: await external_echo_text({ text: 1 }).catch(failure),
    };`;
  const { success, result, logs } = await runProgram(code, { workspace });
  assert.deepEqual([success, logs], [true, ["logged"]]);
  assert.deepEqual([result.host, result.file], [sbx.id, "ENOENT"]);
  assert.equal(result.echoed, "a\0CODEMODE\0\né");
  assert.match(result.refused, /validation failed/);

  const late = await runProgram("for (;;);", { workspace, timeout: 100 });
  assert.equal(late.error.name, "TimeoutError");
  await workspace.destroy();
  assert.equal((await sbx.exec("ls /tmp | grep code-mode")).stdout, "");
});

test("with no sandbox to be had, Code Mode fails and runs nothing on the host", async () => {
  const code = `(await import("node:fs")).writeFileSync(${JSON.stringify(resolve("ran"))}, "");`;
  const told = async (sandbox) => JSON.stringify(await runProgram(code, { sandbox }));
  const client = new Hutch({ url: `unix://${resolve("nothing.sock")}` });
  assert.match(await told(undefined), /requires a sandbox/);
  assert.match(await told(new LocalSandbox()), /only in a HutchSandbox/);
  assert.match(await told(new HutchSandbox({ client })), /cannot reach the Hutch service/);
  assert.match(await told(new HutchSandbox(MINIMAL)), /exited with 127.*node/);
  assert.equal(existsSync("ran"), false);
});
