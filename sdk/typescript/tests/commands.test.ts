import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";

import { CommandError, ConflictError, Sandbox, ServiceUnavailableError } from "hutch";

import { startRelay } from "./support/relay.ts";
import { eventually, minimal, runs, sh } from "./support/sandbox.ts";

test("a command gives its status and output, and its words stay text", async () => {
  await using sbx = await minimal({ env: { FROM_SANDBOX: "a" } });
  const options = { cwd: "/tmp", env: { FROM_CALL: "$(b)" }, user: "root" };
  const result = await sbx.exec('echo $FROM_SANDBOX "$FROM_CALL" $PWD; id -u >&2; exit 3', options);
  assert.deepEqual([result.exitCode, result.stdout, result.stderr], [3, "a $(b) /tmp\n", "0\n"]);

  const text = '\'; touch x; echo "$HOME" `é`';
  assert.equal((await sbx.exec(["printf", "%s", text])).stdout, text);

  const late = await sbx.exec("sleep 1000", { timeoutSeconds: 0.1 });
  assert.deepEqual([late.exitCode, late.timedOut], [124, true]);

  const spun = await sbx.exec("while :; do :; done", { limits: { cpuSeconds: 0.2 } });
  assert.ok(spun.outOfCpuTime && spun.cpuTimeMs >= 200 && spun.peakMemory > 0);

  const failure = await sbx.exec("echo why >&2; exit 2", { check: true }).catch((error) => error);
  assert.ok(failure instanceof CommandError);
  assert.deepEqual(
    [failure.message, failure.result.exitCode],
    ["the command exited with 2: why", 2],
  );
});

test("bytes pass unaltered", async () => {
  await using sbx = await minimal();
  for (const stdin of [Buffer.from([0, 255, 13, 10]), randomBytes(300_000)]) {
    assert.ok(stdin.equals((await sbx.execBytes("cat", { stdin })).stdout));
  }
});

test("a streamed result is the one that the service gives, also after a pause", async () => {
  await using sbx = await minimal();
  // Both cuts fall inside a character.
  const command = String.raw`yes 世界世 | head -c 2200003; printf 'a\377' >&2; exit 3`;
  const varying = { id: "", durationMs: 0, cpuTimeMs: 0, peakMemory: 0 };
  const whole = await sbx.exec(command);
  assert.ok(whole.stdoutTruncated);
  let pause: Promise<void> | undefined;
  let size = 0;
  const onStdout = (text: string): void => {
    size += Buffer.byteLength(text);
    pause ??= sbx.pause();
  };
  const streamed = await sbx.exec(command, { onStdout });
  assert.equal(size, 2200003);
  await pause;
  assert.deepEqual({ ...streamed, ...varying }, { ...whole, ...varying });
});

test("a process takes live input, and a split character arrives whole", async () => {
  await using sbx = await minimal();
  const script = await sbx.spawn(
    String.raw`printf 'one\n\303'; read word; printf '\251 %s\n' $word; cat >&2; exit 4`,
  );
  const lines = script.stdout.lines();
  assert.equal((await lines.next()).value, "one");
  await script.stdin.write("two\n");
  assert.equal((await lines.next()).value, "é two");
  await script.stdin.end("rest");
  assert.equal(await script.stderr.text(), "rest");
  assert.equal((await script.wait()).exitCode, 4);
  await assert.rejects(script.stdin.write("late"), ConflictError);

  const terminal = await sbx.spawn("read _; stty size", { pty: { rows: 10, columns: 20 } });
  await terminal.resize({ rows: 30, columns: 90 });
  await terminal.stdin.write("\n");
  assert.equal((await terminal.stdout.text()).trim(), "30 90");
});

test("another client attaches to a process, and signals it", async () => {
  await using sbx = await minimal();
  const first = await sbx.spawn("echo up; exec sleep 1000");
  await first.stdout.lines().next();
  first.detach();

  const other = await Sandbox.connect(sbx.id);
  const [listed] = await other.processes();
  assert.deepEqual([listed.id, listed.pid, listed.exit], [first.id, first.pid, null]);
  const attached = await other.attach(listed.id);
  await attached.signal("SIGTERM");
  assert.equal(await attached.stdout.text(), "up\n");
  assert.equal((await attached.wait()).signal, 15);
});

test("an AbortSignal ends the process in the guest, with its children", async () => {
  await using sbx = await minimal();
  const command = "setsid sleep 1001 & sleep 1002";
  const ways = [
    (signal) => sbx.exec(command, { signal }),
    (signal) => sbx.exec(command, { signal, onStdout: () => {} }),
    async (signal) => (await sbx.spawn(command, { signal })).wait(),
  ];
  for (const start of ways) {
    const controller = new AbortController();
    const rejected = assert.rejects(start(controller.signal), /enough/);
    await eventually(() => runs(sbx, "sleep 1002"));
    controller.abort(new Error("enough"));
    await rejected;
    await eventually(async () => !(await runs(sbx, "sleep 100")));

    const atOnce = new AbortController();
    const early = assert.rejects(start(atOnce.signal), { name: "AbortError" });
    atOnce.abort();
    await early;
    await eventually(async () => !(await runs(sbx, "sleep 100")));
  }
});

test("a broken connection never runs a command twice, and loses no output", async () => {
  using relay = await startRelay();
  await using direct = await minimal();
  const sbx = await Sandbox.connect(direct.id, { client: relay.client });
  await sh(direct, "mkfifo gate");

  const running = sbx.exec("echo ran >>runs; cat gate");
  await eventually(() => direct.files.exists("runs"));
  relay.cut();
  await sh(direct, "echo opened >gate");
  assert.equal((await running).stdout, "opened\n");

  const lines = (await sbx.spawn("echo ran >>runs; echo before; cat gate")).stdout.lines();
  assert.equal((await lines.next()).value, "before");
  relay.cut();
  await sh(direct, "echo after >gate");
  assert.deepEqual(await Array.fromAsync(lines), ["after"]);

  relay.drops = "/exec";
  const lost = await sbx.exec("echo ran >>runs").catch((error) => error);
  assert.ok(lost instanceof ServiceUnavailableError);
  assert.match(lost.message, /most likely never started/);
  assert.equal(await direct.files.read("runs"), "ran\nran\n");
});
