import { randomUUID } from "node:crypto";

import {
  buildProgramModule,
  buildRunner,
  type CodeModeRpcRequest,
  type CodeModeRunnerFrame,
  type CodeModeToolResult,
  type CodeModeTransport,
  FRAME_PREFIX,
  sanitizeToolId,
} from "@mastra/core/tools";

import { InvalidArgumentError } from "../errors.ts";
import type { Process } from "../process.ts";
import { HutchSandbox } from "./sandbox.ts";

type Run = Parameters<CodeModeTransport["run"]>[0];

// The program is untrusted, so its log is bounded.
const MAX_LOGGED = 1024 * 1024;

function parseFrame(line: string): CodeModeRunnerFrame | undefined {
  // The program may have written part of a line of its own first.
  const start = line.indexOf(FRAME_PREFIX);
  try {
    const text = line.slice(start + FRAME_PREFIX.length);
    return start < 0 ? undefined : (JSON.parse(text) as CodeModeRunnerFrame);
  } catch {
    return undefined;
  }
}

/** Runs a tool on the host, and gives the line that answers the program. */
async function answer({ id, tool, args }: CodeModeRpcRequest, run: Run): Promise<string> {
  const started = performance.now();
  try {
    run.onExternalCall?.(tool, args);
    // The guest can forge a frame, so the host checks which tools are allowed.
    if (!run.toolIds.includes(tool))
      throw new Error(`Tool "${tool}" is not available in Code Mode`);
    const result = await run.dispatch(tool, args);
    const line = JSON.stringify({ type: "rpc-result", id, ok: true, result });
    run.onExternalResult?.(tool, performance.now() - started);
    return line;
  } catch (cause) {
    run.onExternalResult?.(tool, performance.now() - started, cause);
    const { name, message } = cause instanceof Error ? cause : new Error(String(cause));
    return JSON.stringify({ type: "rpc-result", id, ok: false, error: { name, message } });
  }
}

async function explainEnd(runner: Process, run: Run): Promise<CodeModeToolResult["error"]> {
  const { timedOut, exitCode } = await runner.wait();
  if (timedOut) {
    const message = `Code Mode execution timed out after ${run.timeout}ms`;
    return { name: "TimeoutError", message };
  }
  const stderr = (await runner.stderr.text()).trim().slice(-2000);
  const message = `The program exited with ${exitCode} and no result${stderr && `: ${stderr}`}`;
  return { name: "NoResultError", message };
}

async function converse(runner: Process, run: Run): Promise<CodeModeToolResult> {
  const logs: string[] = [];
  let logged = 0;
  for await (const line of runner.stdout.lines()) {
    const frame = parseFrame(line);
    if (frame?.type === "done") {
      const { ok, result, error } = frame;
      return ok ? { success: true, result, logs } : { success: false, error, logs };
    } else if (frame?.type === "rpc") {
      // Calls overlap, as under Promise.all. A program that has ended needs no answer.
      answer(frame, run)
        .then((reply) => runner.stdin.write(`${reply}\n`))
        .catch(() => {});
    } else if (frame?.type === "log" && logged <= MAX_LOGGED) {
      logged += line.length;
      logs.push(logged <= MAX_LOGGED ? String(frame.message) : "[The rest of the log is cut.]");
    }
  }
  return { success: false, error: await explainEnd(runner, run), logs };
}

/**
 * For `createCodeMode`: runs the model's program in the guest, and its tool calls on the host.
 *
 * Mastra's own transport writes the program to the host's temporary folder, which a VM cannot see.
 */
export class HutchCodeModeTransport implements CodeModeTransport {
  async run(run: Run): Promise<CodeModeToolResult> {
    if (!(run.sandbox instanceof HutchSandbox)) {
      throw new InvalidArgumentError(
        "invalid_argument",
        "HutchCodeModeTransport runs programs only in a HutchSandbox, and never on the host. " +
          "Give one to createCodeMode, or to the agent's Workspace",
      );
    }
    const sandbox = await run.sandbox.instance();
    const folder = `/tmp/code-mode-${randomUUID()}`;
    const externals = run.toolIds.map((toolId) => ({
      toolId,
      externalName: sanitizeToolId(toolId),
    }));
    const source = buildRunner({ programModule: "./program.mts", externals });
    const env = Object.entries(run.sandbox.getEnv()).filter(([, value]) => value !== undefined);

    await Promise.all([
      sandbox.files.write(`${folder}/program.mts`, buildProgramModule(run.program)),
      sandbox.files.write(`${folder}/runner.mjs`, source),
    ]);
    let runner: Process | undefined;
    try {
      runner = await sandbox.spawn(["node", "--experimental-strip-types", `${folder}/runner.mjs`], {
        cwd: run.sandbox.workingDirectory,
        env: Object.fromEntries(env) as Record<string, string>,
        timeoutSeconds: run.timeout / 1000,
        signal: run.abortSignal,
      });
      return await converse(runner, run);
    } finally {
      // A failure to clean up must not lose the program's result.
      await Promise.allSettled([runner?.kill(), sandbox.files.remove(folder, { recursive: true })]);
    }
  }
}
