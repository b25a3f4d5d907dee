import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, stepCountIs } from "ai";
import { runtimeTools } from "hutch/ai";

import { resultsSeenBy, scripted } from "./support/model.ts";
import { eventually, minimal, runs } from "./support/sandbox.ts";

function generate(model, sbx, abortSignal) {
  const tools = runtimeTools(sbx);
  return generateText({ model, tools, abortSignal, stopWhen: stepCountIs(10), prompt: "Work." });
}

test("the model gets failures as results, and an image as an image", async () => {
  await using sbx = await minimal();
  const png = Buffer.from("89504e470d0a1a0a00ff", "hex");
  await sbx.files.write("plot.png", png);
  const model = scripted(
    ["runtime_exec", { command: "echo no >&2; exit 1" }],
    ["runtime_read_file", { path: "missing" }],
    ["runtime_exec", { cmd: "true" }],
    ["runtime_list_files", {}],
    ["runtime_read_file", { path: "plot.png" }],
  );
  assert.equal((await generate(model, sbx)).text, "done");

  const [failed, missing, mistyped, listing, image] = resultsSeenBy(model);
  assert.deepEqual(failed, { type: "json", value: { exitCode: 1, stdout: "", stderr: "no\n" } });
  assert.deepEqual([missing.type, mistyped.type], ["error-text", "error-text"]);
  assert.match(missing.value, /missing/);
  assert.match(mistyped.value, /cmd/);
  assert.match(listing.value, /^plot\.png/);
  const [{ mediaType, data }] = image.value;
  assert.deepEqual([mediaType, data.data], ["image/png", png.toString("base64")]);
});

test("aborting a generation kills its command", async () => {
  await using sbx = await minimal();
  const controller = new AbortController();
  const model = scripted(["runtime_exec", { command: "sleep 1000", timeoutSeconds: 1000 }]);
  const rejected = assert.rejects(generate(model, sbx, controller.signal), { name: "AbortError" });
  await eventually(() => runs(sbx, "sleep 1000"));
  controller.abort();
  await rejected;
  await eventually(async () => !(await runs(sbx, "sleep 1000")));
});
