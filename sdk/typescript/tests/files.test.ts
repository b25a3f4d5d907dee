import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { test } from "node:test";

import { FileNotFoundError, PermissionDeniedError } from "hutch";

import { minimal } from "./support/sandbox.ts";

test("files keep their bytes and their odd names", async () => {
  await using sbx = await minimal();
  const name = "a b+c&d=e#f?%41/é\n";
  const bytes = randomBytes(500_000);
  assert.equal((await sbx.files.write(name, bytes)).path, `/workspace/${name}`);
  assert.ok(bytes.equals(await sbx.files.readBytes(name)));
  assert.deepEqual(
    await sbx.files.readBytes(name, { offset: 7, length: 3 }),
    bytes.subarray(7, 10),
  );

  await sbx.files.write("text", "\ufeffone\r\n");
  assert.equal(await sbx.files.read("text"), "\ufeffone\r\n");

  await writeFile("local", bytes, { mode: 0o700 });
  assert.equal((await sbx.files.upload("local", "copy")).mode, "0700");
  await sbx.files.download("copy", "back");
  await assert.rejects(sbx.files.download("missing", "back"), FileNotFoundError);
  assert.ok(bytes.equals(await readFile("back")));
});

test("files are listed, moved and removed, and a failed write changes nothing", async () => {
  await using sbx = await minimal();
  const { files } = sbx;
  await files.mkdir("a/b");
  await files.write("one", "1");
  await files.rename("one", "a/one");
  await files.chmod("a/one", 0o600);
  await files.symlink("one", "a/link");
  const listed = (await files.list(".", { depth: 2 })).map(({ path, type }) => `${type} ${path}`);
  assert.deepEqual(listed, ["directory a", "directory a/b", "symlink a/link", "file a/one"]);
  assert.equal((await files.stat("a/link")).mode, "0600");
  assert.equal((await files.stat("a/link", { followLinks: false })).linkTarget, "one");

  async function* breaksOff() {
    yield "half";
    throw new Error("the source failed");
  }
  await assert.rejects(files.write("a/one", breaksOff()), /the source failed/);
  assert.equal(await files.read("a/one"), "1");

  await assert.rejects(files.write("/etc/note", randomBytes(2_000_000)), PermissionDeniedError);
  assert.equal((await files.write("/etc/note", "", { user: "root" })).uid, 0);
  await files.remove("a", { recursive: true });
  assert.equal(await files.exists("a"), false);
});

test("a watch gives the changes in a folder until it is closed", async () => {
  await using sbx = await minimal();
  using watch = await sbx.files.watch();
  await sbx.files.mkdir("made");
  for await (const change of watch) {
    assert.deepEqual(change, { type: "created", path: "made", isDirectory: true });
    watch.close();
  }
  await assert.rejects(sbx.files.watch("missing"), { code: "file_not_found" });
});
