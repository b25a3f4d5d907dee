// A program for E2B, which tests/e2e/e2b_api runs.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { CommandExitError, NotFoundError, Sandbox, Template } from "e2b";

const box = await Sandbox.create({ metadata: { "a key": "50% & more" }, envs: { WHO: "ann" } });
const query = { metadata: { "a key": "50% & more" } };
assert.equal((await Sandbox.list({ query }).nextItems())[0].sandboxId, box.sandboxId);

assert.equal((await box.commands.run("echo $WHO $PWD")).stdout, "ann /home/user\n");
await assert.rejects(box.commands.run("exit 3"), CommandExitError);
const cat = await box.commands.run("head -c2", { background: true, stdin: true });
await box.commands.sendStdin(cat.pid, "hi");
assert.equal((await cat.wait()).stdout, "hi");

const seen = Promise.withResolvers();
const watch = await box.files.watchDir(".", seen.resolve);
const bytes = new Uint8Array([0, 13, 10, 255]);
await box.files.write([{ path: "a b", data: bytes.buffer }]);
assert.equal((await seen.promise).name, "a b");
await watch.stop();
assert.deepEqual(await box.files.read("a b", { format: "bytes" }), bytes);
assert.equal((await box.files.getInfo("a b")).size, 4);
assert.deepEqual(await (await fetch(await box.downloadUrl("a b"))).bytes(), bytes);
await assert.rejects(box.files.getInfo("missing"), NotFoundError);

await box.pause();
assert.equal(await box.isRunning(), false);
assert.ok(await (await Sandbox.connect(box.sandboxId)).files.exists("a b"));
assert.ok(await box.kill());

const fileContextPath = process.cwd();
writeFileSync("note", "copied");
await Template.build(Template({ fileContextPath }).fromBaseImage().copy("note", "/opt/"), "js");
assert.equal(await (await Sandbox.create("js")).files.read("/opt/note"), "copied");
assert.ok(await Sandbox.deleteSnapshot("js"));
