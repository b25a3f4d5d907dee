import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { HarnessCapabilityUnsupportedError } from "@ai-sdk/harness";
import { HarnessAgent } from "@ai-sdk/harness/agent";
import { Hutch, Sandbox } from "hutch";
import { createRuntimeSandbox } from "hutch/ai-harness";

import { harness } from "./support/harness.ts";
import { assertGone, DEFAULT, MINIMAL, minimal, sh } from "./support/sandbox.ts";

test("a session runs commands over a WebSocket, and resumes with the same bridge", async () => {
  const newAgent = () => new HarnessAgent({ harness, sandbox: createRuntimeSandbox(DEFAULT) });
  const prompt = "echo $(hostname) $PPID $(ls); touch made";
  const agent = newAgent();
  const session = await agent.createSession({ sessionId: "one" });
  const first = (await agent.generate({ session, prompt })).text.trim();
  const resumeFrom = await session.stop();

  const { id, state } = await (await Sandbox.connect("harness-one")).info();
  assert.deepEqual([first.split(" ")[0], state], [id, "paused"]);

  const later = newAgent();
  const resumed = await later.createSession({ sessionId: "one", resumeFrom });
  assert.equal((await later.generate({ session: resumed, prompt })).text.trim(), `${first} made`);
  await resumed.destroy();
  await assertGone(id);
});

test("a session that failed to start can be tried again, and nothing is lost", async () => {
  const sandbox = createRuntimeSandbox(MINIMAL);
  const doStart = () => Promise.reject(new Error("no bridge"));
  const agent = new HarnessAgent({
    harness: { ...harness, getBootstrap: undefined, doStart },
    sandbox,
  });
  await assert.rejects(agent.createSession({ sessionId: "retried" }), /no bridge/);
  const { id } = await Sandbox.connect("harness-retried");
  const session = await sandbox.createSession({ sessionId: "retried" });
  await assert.rejects(sandbox.createSession({ sessionId: "retried" }), { code: "already_exists" });
  await session.destroy();
  await new Hutch().deleteSnapshot(`harness-replaced-${id}`);
});

test("the bootstrap runs once, and later sessions start from its snapshot", async () => {
  const provider = createRuntimeSandbox({ ...MINIMAL, setup: "echo setup >>log" });
  const onFirstCreate = (session) => session.run({ command: "hostname >>log" });
  const first = await provider.createSession({ identity: "tool", onFirstCreate });
  const second = await provider.createSession({ identity: "tool", onFirstCreate });
  assert.equal(await second.readTextFile({ path: "log" }), `setup\n${first.id}\n`);
  await first.stop();
  await assertGone(first.id);

  const before = (await new Hutch().listSandboxes()).length;
  const broken = createRuntimeSandbox({ ...MINIMAL, setup: "echo no pnpm >&2; false" });
  await assert.rejects(broken.createSession({ sessionId: "broken" }), /no pnpm/);
  assert.equal((await new Hutch().listSandboxes()).length, before);
});

test("a session has files, processes, a policy and only the ports that it was given", async () => {
  await using sbx = await minimal();
  const session = await createRuntimeSandbox({ sandbox: sbx, ports: [8080] }).createSession();
  await session.writeFile({ path: "index.html", content: new Blob(["a\nb\nc"]).stream() });
  assert.equal(await text(await session.readFile({ path: "index.html" })), "a\nb\nc");
  assert.equal(await session.readTextFile({ path: "index.html", startLine: 2, endLine: 2 }), "b");
  assert.equal(await session.readBinaryFile({ path: "missing" }), null);
  const process = await session.spawn({ command: "pwd; exit 3", workingDirectory: "/tmp" });
  assert.deepEqual([await text(process.stdout), (await process.wait()).exitCode], ["/tmp\n", 3]);
  assert.equal(session.restricted().destroy, undefined);

  await session.setNetworkPolicy({ mode: "custom", allowedHosts: ["api.test"] });
  assert.deepEqual((await sbx.network()).allow, ["api.test"]);
  await session.setNetworkPolicy({ mode: "deny-all" });
  assert.equal((await sbx.network()).mode, "none");

  const { url } = await session.getPortEndpoint({ port: 8080 });
  await assert.rejects(fetch(url));
  await sh(sbx, "httpd -p 127.0.0.1:8080");
  assert.equal(await (await fetch(url)).text(), "a\nb\nc");
  await session.setPorts([]);
  await assert.rejects(fetch(url));
  await assert.rejects(session.getPortEndpoint({ port: 8080 }), HarnessCapabilityUnsupportedError);

  await session.destroy();
  assert.equal(await sh(sbx, "echo still mine"), "still mine");
});
