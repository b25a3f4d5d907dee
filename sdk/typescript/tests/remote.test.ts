// These get the service on TCP, in HUTCH_URL and HUTCH_API_KEY.

import assert from "node:assert/strict";
import { test } from "node:test";

import { HarnessSandboxAuthenticationError } from "@ai-sdk/harness";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Hutch, Sandbox } from "hutch";
import { createRuntimeSandbox } from "hutch/ai-harness";

import { cancelCommand, useTools } from "./support/mcp.ts";
import { assertGone, MINIMAL, minimal, sh } from "./support/sandbox.ts";

test("a remote service takes its key, and a wrong one says what to do", async () => {
  await using sbx = await minimal();
  assert.deepEqual([await sh(sbx, "hostname"), (await sbx.info()).owner], [sbx.id, "ann"]);

  for (const apiKey of ["wrong", ""]) {
    const client = new Hutch({ apiKey });
    const advice = { name: "AuthenticationError", message: /HUTCH_API_KEY/ };
    await assert.rejects(minimal({ client }), advice);
    const provider = createRuntimeSandbox({ client });
    await assert.rejects(provider.createSession(), HarnessSandboxAuthenticationError);
  }
  const untrusting = new Hutch({ caFile: process.env.OTHER_CA_FILE });
  await assert.rejects(untrusting.tools(), { mayHaveArrived: false, message: /HUTCH_CA_FILE/ });
});

test("the official MCP client works over HTTP, in both eras of the protocol", async () => {
  async function connect(query, mode) {
    const url = new URL(`/v1/mcp?${new URLSearchParams(query)}`, process.env.HUTCH_URL);
    const headers = { authorization: `Bearer ${process.env.HUTCH_API_KEY}` };
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
    return client;
  }

  const named = await connect({ ...MINIMAL, name: "kept" }, "auto");
  assert.equal(named.getNegotiatedProtocolVersion(), "2026-07-28");
  const id = await useTools(named);
  await cancelCommand(named, await Sandbox.connect(id), { afterProgress: true });
  await named.close();
  assert.equal((await Sandbox.connect("kept")).id, id);

  const fresh = await connect(MINIMAL, "auto");
  assert.equal(fresh.getNegotiatedProtocolVersion(), "2025-11-25");
  const freshId = await useTools(fresh);
  await cancelCommand(fresh, await Sandbox.connect(freshId), { afterProgress: true });
  await fresh.transport.terminateSession();
  await fresh.close();
  await assertGone(freshId);
});
