import assert from "node:assert/strict";
import { test } from "node:test";

import {
  ConflictError,
  Hutch,
  InvalidArgumentError,
  Sandbox,
  SandboxNotFoundError,
  SpendingCapError,
} from "hutch";

import { assertGone, eventually, MINIMAL, minimal, runs, sh } from "./support/sandbox.ts";

test("leaving scope after an error stops an unnamed sandbox, which then says so", async () => {
  let escaped;
  await assert.rejects(async () => {
    await using sbx = await minimal();
    escaped = sbx;
    throw new Error("the task failed");
  }, /the task failed/);
  await assertGone(escaped.id);
  await assert.rejects(escaped.exec("true"), {
    name: "SandboxNotFoundError",
    message: /stopped.*create/is,
  });
  await escaped.stop();
  assert.equal((await escaped.usage()).runs, 1);
});

test("a second turn, after an idle pause, finds its files and its running process", async () => {
  const name = "../chat é?#";
  const open = () => Sandbox.getOrCreate(name, { ...MINIMAL, idlePauseSeconds: 1 });
  let counter;
  {
    await using sbx = await open();
    await sbx.files.write("notes", "turn one");
    counter = await sbx.spawn("while read _; do echo $((count += 1)); done");
    await counter.stdin.write("\n");
  }
  const watcher = await Sandbox.connect(name);
  await eventually(async () => (await watcher.info()).pauseReason === "idle");

  await using sbx = await open();
  assert.equal(await sbx.files.read("notes"), "turn one");
  const again = await sbx.attach(counter.id);
  await again.stdin.end("\n");
  assert.equal(await again.stdout.text(), "1\n2\n");
  await assert.rejects(minimal({ name }), ConflictError);
});

test("a pause keeps streams and ends the lease, and the next call takes a new one", async () => {
  await using sbx = await minimal();
  const cat = await sbx.spawn("cat");
  await sbx.pause();
  const paused = await sbx.info();
  assert.deepEqual([paused.state, paused.lease], ["paused", null]);
  await cat.stdin.end("still here");
  assert.equal(await cat.stdout.text(), "still here");
  assert.equal((await sbx.info()).lease.seconds, 60);

  const { endsAt } = await sbx.extendLease(86_400);
  assert.ok(Date.parse(endsAt) - Date.parse(paused.createdAt) >= 86_400_000);
});

test("a lease that another client's pause ended is taken again", async () => {
  await using sbx = await minimal({ leaseSeconds: 12 });
  await (await Sandbox.connect(sbx.id)).pause();
  while (!(await sbx.info()).lease) await sh(sbx, "sleep 0.5");
  assert.equal((await sbx.wake()).lease.seconds, 12);

  const aborted = new AbortController();
  const creating = minimal({ signal: aborted.signal });
  setImmediate(() => aborted.abort(new Error("given up")));
  await assert.rejects(creating, /given up/);
});

test("forks and snapshots have the memory and files of their source", async () => {
  const hutch = new Hutch();
  await using sbx = await minimal({ labels: { "the app": "a=b&c" } });
  await sh(sbx, "echo first >note; sleep 1000 &");
  const copies = await sbx.forkMany(2, { labels: { role: "copy" } });
  const listed = await hutch.listSandboxes({ labels: { "the app": "a=b&c", role: "copy" } });
  assert.deepEqual(new Set(listed.map(({ id }) => id)), new Set(copies.map(({ id }) => id)));
  {
    await using copy = copies[0];
    assert.ok(await runs(copy, "sleep 1000"));
    await copy.files.write("note", "changed");
  }
  await assertGone(copies[0].id);

  const { id } = await sbx.snapshot("from typescript");
  await sbx.files.write("note", "second");
  await sbx.rollback("from typescript");
  await using restored = await Sandbox.create({ snapshot: id });
  assert.deepEqual([await sh(sbx, "cat note"), await sh(restored, "cat note")], ["first", "first"]);
  assert.ok((await hutch.listSnapshots()).some((each) => each.id === id));
  await hutch.deleteSnapshot(id);

  const changed = await sbx.update({ labels: { tier: "gold" }, removeLabels: ["the app"] });
  assert.deepEqual(changed.labels, { tier: "gold" });
});

test("a volume outlives its sandbox", async () => {
  const hutch = new Hutch();
  const { id } = await hutch.createVolume("from typescript", { size: "128MiB" });
  {
    await using writer = await minimal({ volumes: [{ volume: id, path: "/data" }] });
    await writer.files.write("/data/note", "kept");
    await assert.rejects(hutch.deleteVolume(id), { name: "ConflictError", code: "volume_in_use" });
  }
  {
    await using reader = await minimal({ volumes: [{ volume: id, path: "/in", readOnly: true }] });
    assert.equal(await sh(reader, "cat /in/note; ! touch /in/other"), "kept");
  }
  assert.equal((await hutch.resizeVolume(id, "192MiB")).size, 192 << 20);
  await hutch.deleteVolume("from typescript");
  assert.ok(!(await hutch.listVolumes()).some((each) => each.id === id));
});

test("a spending cap ends a wait with its own error, and can be lifted", async () => {
  await using sbx = await minimal({ spendingCap: 100 });
  const busy = await sbx.spawn("while :; do :; done");
  await sbx.update({ spendingCap: 0.000001 });
  await assert.rejects(busy.wait(), SpendingCapError);
  assert.ok((await sbx.usage()).cost.total >= 0.000001);
  await sbx.update({ spendingCap: "none" });
  assert.equal(await sh(sbx, "echo back"), "back");
});

test("bad input is refused by name", async () => {
  await assert.rejects(minimal({ cpus: 99 }), { name: "InvalidArgumentError", message: /cpus/ });
  await assert.rejects(minimal({ memroy: 1 }), { name: "InvalidArgumentError", message: /memroy/ });
  await assert.rejects(Sandbox.connect(".."), SandboxNotFoundError);
  await assert.rejects(Sandbox.connect(""), InvalidArgumentError);
  await assert.rejects(Sandbox.getOrCreate(undefined, MINIMAL), InvalidArgumentError);
  assert.throws(() => new Hutch({ url: "localhost:80" }), /write https:/);
});
