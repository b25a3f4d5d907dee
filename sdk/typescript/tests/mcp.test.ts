import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Hutch, Sandbox } from "hutch";
import { RUNTIME_TOOL_NAMES, runtimeMcpServer } from "hutch/claude-agent-sdk";

import { cancelCommand, useTools } from "./support/mcp.ts";
import { eventually, MINIMAL, minimal } from "./support/sandbox.ts";

test("the official client uses a fresh sandbox on stdio", async () => {
  const shape = Object.entries(MINIMAL).map(([name, value]) => `--${name}=${value}`);
  const server = { command: "hutch", args: ["mcp", ...shape], env: process.env };
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport(server));
  const id = await useTools(client);
  await cancelCommand(client, await Sandbox.connect(id), { afterProgress: true });
  await client.close();
  await eventually(async () => (await new Hutch().listSandboxes()).every((each) => each.id !== id));
});

test("the server for the Claude Agent SDK can have all the tools", async () => {
  await using sbx = await minimal();
  const [near, far] = InMemoryTransport.createLinkedPair();
  await runtimeMcpServer(sbx, { tools: "all" }).instance.connect(far);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(near);
  assert.equal((await client.listTools()).tools.length, 11);
  await sbx.files.write("a", "old");
  const edit = { path: "a", oldText: "old", newText: "new" };
  await client.callTool({ name: "runtime_edit_file", arguments: edit });
  assert.equal(await sbx.files.read("a"), "new");
  await client.close();
});

test("slow: the stock client, which gives up at 60 s, gets a long command's output and its job", async () => {
  const shape = Object.entries(MINIMAL).map(([name, value]) => `--${name}=${value}`);
  const server = { command: "hutch", args: ["mcp", ...shape], env: process.env };
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport(server));
  const call = async (command) =>
    (await client.callTool({ name: "runtime_exec", arguments: { command } })).structuredContent;
  const { stdout, log, note } = await call(
    "echo early; until [ -e go ]; do sleep 1; done; echo late",
  );
  const [, wait] = /wait with `(.*?)`/.exec(note);
  const rest = await call(`touch go; ${wait}; cat ${log}`);
  assert.deepEqual(
    [stdout, rest.stdout],
    ["early\n", "early\nlate\n[The job ended with exit code 0.]\n"],
  );
  await client.close();
});

test("the server for the Claude Agent SDK has exactly the four tools", async () => {
  await using sbx = await minimal();
  const [near, far] = InMemoryTransport.createLinkedPair();
  await runtimeMcpServer(sbx).instance.connect(far);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(near);
  assert.equal(await useTools(client), sbx.id);
  await cancelCommand(client, sbx, { afterProgress: false });

  const { tools } = await client.listTools();
  assert.deepEqual(
    RUNTIME_TOOL_NAMES,
    tools.map(({ name }) => `mcp__runtime__${name}`),
  );
  for (const [index, { description, inputSchema }] of sbx.tools.entries()) {
    assert.equal(tools[index].description, description);
    for (const [name, property] of Object.entries(inputSchema.properties)) {
      assert.equal(tools[index].inputSchema.properties[name].description, property.description);
    }
  }
  await client.close();
});
