import { ReadableStream } from "node:stream/web";

import type { HarnessV1NetworkSandboxSession } from "@ai-sdk/harness";

import { unless } from "../problem.ts";
import type { Sandbox } from "../sandbox.ts";

export type ToolSession = ReturnType<HarnessV1NetworkSandboxSession["restricted"]>;

async function orNull<T>(reading: Promise<T>): Promise<T | null> {
  return (await unless(["file_not_found"], reading)) ?? null;
}

/** Files and commands, and nothing that could stop the sandbox or open its network. */
export function toolSession(sandbox: Sandbox): ToolSession {
  const { files } = sandbox;

  const write = async (request: {
    path: string;
    content: Uint8Array | AsyncIterable<Uint8Array>;
    abortSignal?: AbortSignal;
  }): Promise<void> => {
    await files.write(request.path, request.content, { signal: request.abortSignal });
  };

  return {
    description:
      "A Linux virtual machine. Commands run as root, or usually with password-less sudo.",

    async run({ command, workingDirectory: cwd, env, abortSignal: signal }) {
      const { exitCode, stdout, stderr } = await sandbox.exec(command, { cwd, env, signal });
      return { exitCode, stdout, stderr };
    },

    async spawn({ command, workingDirectory: cwd, env, abortSignal: signal }) {
      const process = await sandbox.spawn(command, { cwd, env, signal, openStdin: false });
      return {
        pid: process.pid,
        stdout: ReadableStream.from(process.stdout),
        stderr: ReadableStream.from(process.stderr),
        wait: () => process.wait(),
        kill: () => process.kill(),
      };
    },

    async readFile({ path, abortSignal: signal }) {
      const chunks = await orNull(files.stream(path, { signal }));
      return chunks && ReadableStream.from(chunks);
    },

    readBinaryFile: ({ path, abortSignal: signal }) => orNull(files.readBytes(path, { signal })),

    async readTextFile({ path, encoding = "utf-8", startLine = 1, endLine, abortSignal: signal }) {
      const bytes = await orNull(files.readBytes(path, { signal }));
      if (!bytes) return null;
      const lines = Buffer.from(bytes)
        .toString(encoding as BufferEncoding)
        .split("\n");
      return lines.slice(Math.max(startLine, 1) - 1, endLine).join("\n");
    },

    writeFile: write,
    writeBinaryFile: write,
    writeTextFile: ({ content, encoding = "utf-8", ...request }) =>
      write({ ...request, content: Buffer.from(content, encoding as BufferEncoding) }),
  };
}
