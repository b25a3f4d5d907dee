import assert from "node:assert/strict";
import { test } from "node:test";

import { Hutch, NotFoundError } from "hutch";

import { minimal, sh } from "./support/sandbox.ts";

test("an image is pulled, used, listed and pruned", async () => {
  const [client, image] = [new Hutch(), "localhost:5000/testbed"];
  let left = 1;
  const pulled = await client.pullImage(image, { onProgress: (done, all) => (left = all - done) });
  assert.deepEqual([pulled.name, pulled.origin, left], [image, "pulled", 0]);
  await assert.rejects(client.pullImage(`${image}:missing`), NotFoundError);
  {
    await using sbx = await minimal({ image, user: "app" });
    assert.equal(await sh(sbx, "id -un; pwd"), "app\n/testbed");
  }
  assert.ok((await client.listImages()).some(({ name }) => name === image));
  assert.deepEqual((await client.pruneImages({ all: true })).deleted, [image]);
  await assert.rejects(client.deleteImage(image), NotFoundError);
});
