import assert from "node:assert/strict";
import { test } from "node:test";

import { Hutch } from "hutch";

import { minimal, sh } from "./support/sandbox.ts";

test("a sandbox has a policy, secrets and previews", async () => {
  const hutch = new Hutch();
  const secret = await hutch.setSecret("TS_TOKEN", "the real value", { hosts: ["api.test"] });
  await using sbx = await minimal({ network: { allow: ["api.test"], secrets: ["TS_TOKEN"] } });
  assert.equal(await sh(sbx, "echo $TS_TOKEN"), secret.placeholder);
  assert.ok((await hutch.listSecrets()).some(({ key }) => key === "TS_TOKEN"));

  assert.notEqual((await sbx.exec("wget -q http://other.test")).exitCode, 0);
  assert.equal((await sbx.denials())[0].name, "other.test");
  assert.equal((await sbx.network()).mode, "allow-list");
  assert.equal((await sbx.setNetwork({ mode: "none", secrets: [] })).mode, "none");
  await hutch.deleteSecret("TS_TOKEN");

  const preview = await sbx.preview(8080, { public: true });
  assert.ok(preview.url.includes(`8080-${sbx.id}`));
  assert.deepEqual(await sbx.previews(), [preview]);
  await sbx.revokePreview(8080);
  assert.deepEqual(await sbx.previews(), []);
});
