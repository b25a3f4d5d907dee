import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { Hutch, Sandbox } from "hutch";

// The shapes whose templates the run has made.
export const { MINIMAL, DEFAULT } = JSON.parse(process.env.SHAPES);

export function minimal(options = {}) {
  return Sandbox.create({ ...MINIMAL, ...options });
}

/** The output of a command that must succeed, without its last newline. */
export async function sh(sandbox, command) {
  return (await sandbox.exec(command, { check: true })).stdout.trimEnd();
}

/** The run's own time limit ends a wait for something that never happens. */
export async function eventually(condition) {
  while (!(await condition())) await sleep(200);
}

export async function runs(sandbox, command) {
  return (await sh(sandbox, "ps")).includes(command);
}

export async function assertGone(nameOrId) {
  const listed = await new Hutch().listSandboxes();
  assert.ok(!listed.some(({ id, name }) => id === nameOrId || name === nameOrId));
}
