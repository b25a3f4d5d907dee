// A Mastra workspace on Mastra's own E2B provider, which tests/e2e/e2b_api runs.

import assert from "node:assert/strict";

import { Workspace } from "@mastra/core/workspace";
import { E2BSandbox } from "@mastra/e2b";

// Its default template would install packages, which needs a network.
const options = { id: "desk", template: "base", env: { WHO: "ann" } };
const first = new E2BSandbox(options);
await new Workspace({ sandbox: first }).init();
const ran = await first.executeCommand("echo", ["a b", "$(id)"]);
assert.deepEqual([ran.success, ran.stdout], [true, "a b $(id)\n"]);
assert.equal((await first.executeCommand("sh", ["-c", "echo $WHO >note; exit 3"])).exitCode, 3);
const { pid } = await first.processes.spawn("sleep 1000", { timeout: 0 });
await first.stop();

// A later one finds the paused sandbox by its id, with the process.
const second = new E2BSandbox(options);
await second.start();
assert.equal((await second.executeCommand("cat", ["note"])).stdout, "ann\n");
const running = await second.e2b.commands.list();
assert.deepEqual(
  running.map((process) => String(process.pid)),
  [String(pid)],
);
assert.ok(await second.processes.kill(pid));
const { e2b } = second;
await second.destroy();
assert.equal(await e2b.isRunning(), false);
