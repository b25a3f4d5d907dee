// A program for E2B's code interpreter, which tests/e2e/e2b_api runs.

import assert from "node:assert/strict";

import { Sandbox } from "@e2b/code-interpreter";

const box = await Sandbox.connect(process.env.SANDBOX);
const patient = { timeoutMs: 600_000 };
await box.runCode("x = 40", patient);
assert.equal((await box.runCode("x + 2", patient)).text, "42");
const inTypeScript = { language: "ts", envs: { A: "b" }, ...patient };
const ran = await box.runCode("const a: string = process.env.A; a + process.cwd()", inTypeScript);
assert.equal(ran.text, "b/home/user");
assert.equal((await box.createCodeContext({ cwd: "/tmp" })).cwd, "/tmp");
