import assert from "node:assert/strict";
import { test } from "node:test";

import { AuthenticationError, Hutch, PermissionDeniedError, Sandbox } from "hutch";

import { startRelay } from "./support/relay.ts";
import { minimal, sh } from "./support/sandbox.ts";

test("a follower that is cut off misses no event, and a sandbox can be looked into", async () => {
  const hutch = new Hutch();
  using relay = await startRelay();
  await using sbx = await minimal();
  const wanted = { sandbox: sbx.id, types: ["ran", "changed"] };
  const heard = [];
  const follower = await relay.client.followEvents(wanted);
  await sh(sbx, "echo '<2>to the console' | sudo tee /dev/kmsg");
  assert.ok((await sbx.stats()).memoryUsed > 0);
  assert.equal((await hutch.stats({ sandbox: sbx.id })).busiest[0].id, sbx.id);
  for await (const event of follower) {
    if (heard.push(event) === 2) break;
    relay.cut();
    await sbx.pause();
    assert.equal((await sbx.resize({ disk: "11GiB" })).disk, 11 * 2 ** 30);
  }
  assert.deepEqual([heard[0].type, heard[1].details.disk], ["ran", "11 GiB"]);
  assert.deepEqual(await hutch.listEvents(wanted), heard);
  assert.deepEqual(await hutch.listEvents({ ...wanted, last: 1 }), [heard[1]]);

  const resumed = await hutch.followEvents({ ...wanted, cursor: heard[0].id });
  for await (const event of resumed) {
    assert.deepEqual(event, heard[1]);
    resumed.close();
  }

  assert.match(await sbx.logs(), /to the console/);

  const { id, token } = await hutch.createKey({ sandbox: sbx.id });
  const narrow = await Sandbox.connect(sbx.id, { client: new Hutch({ apiKey: token }) });
  await assert.rejects(narrow.fork(), PermissionDeniedError);
  assert.ok((await hutch.listKeys()).some((key) => key.id === id));
  await hutch.revokeKey(id);
  await assert.rejects(narrow.info(), AuthenticationError);

  const client = new Hutch({ apiKey: (await hutch.createKey({ owner: "typescript" })).token });
  await hutch.setQuota("typescript", { cpus: 0 });
  await assert.rejects(minimal({ client }), { name: "QuotaExceededError", code: "quota_exceeded" });
  assert.equal((await client.listQuotas())[0].limits.cpus, 0);
});
