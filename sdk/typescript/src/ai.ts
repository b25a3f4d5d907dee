import { jsonSchema } from "ai";

import type { Sandbox } from "./sandbox.ts";
import type { ToolResult } from "./types.ts";

/** What a tool gives: text, the outcome of a command, an image, or an error for the model. */
export type RuntimeToolOutput =
  | string
  | NonNullable<ToolResult["structuredContent"]>
  | { image: string; mediaType: string }
  | { error: string };

// Mastra's types know only older versions of the AI SDK's `Tool` and `Schema`. This type fits both.
interface RuntimeTool<Input> {
  title: string;
  description: string;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  inputSchema: any;
  execute: (input: Input, options?: { abortSignal?: AbortSignal }) => Promise<RuntimeToolOutput>;
}

export type RuntimeTools = {
  runtime_exec: RuntimeTool<{ command: string; cwd?: string; timeoutSeconds?: number }>;
  runtime_read_file: RuntimeTool<{ path: string; offset?: number }>;
  runtime_write_file: RuntimeTool<{ path: string; content: string }>;
  runtime_list_files: RuntimeTool<{ path?: string; depth?: number }>;
};

function outputOf({ content, structuredContent, isError }: ToolResult): RuntimeToolOutput {
  const image = content.find((block) => block.type === "image");
  if (image) return { image: image.data, mediaType: image.mimeType };
  const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
  return isError ? { error: text } : (structuredContent ?? text);
}

// The AI SDK passes the whole call and wants an image as a "file". Mastra passes the output alone,
// and knows an image only as "image-data", about which the AI SDK would warn.
function toModelOutput(given: RuntimeToolOutput | { output: RuntimeToolOutput }): object {
  const isAiSdk = typeof given === "object" && "output" in given;
  const output = isAiSdk ? given.output : given;
  if (typeof output === "string") return { type: "text", value: output };
  if ("error" in output) return { type: "error-text", value: output.error };
  if (!("image" in output)) return { type: "json", value: output };
  const { image: data, mediaType } = output;
  const part = isAiSdk
    ? { type: "file", mediaType, data: { type: "data", data } }
    : { type: "image-data", mediaType, data };
  return { type: "content", value: [part] };
}

/** The four tools, for `generateText`, `streamText` or a Mastra `Agent`. */
export function runtimeTools(sandbox: Sandbox): RuntimeTools {
  const entries = sandbox.tools.map(({ name, title, description, inputSchema }) => [
    name,
    {
      title,
      description,
      inputSchema: jsonSchema(structuredClone(inputSchema)),
      execute: async (input: object, options?: { abortSignal?: AbortSignal }) =>
        outputOf(await sandbox.callTool(name, input, options?.abortSignal)),
      toModelOutput,
    },
  ]);
  return Object.fromEntries(entries) as RuntimeTools;
}
