import { jsonSchema } from "ai";

import type { Sandbox } from "./sandbox.ts";
import type { ToolResult, ToolSet } from "./types.ts";

type Image = { image: string; mediaType: string };

/** What a tool gives: text, the outcome of a command, an image, a cell with charts, or an error. */
export type RuntimeToolOutput =
  | string
  | NonNullable<ToolResult["structuredContent"]>
  | Image
  | { text: string; images: Image[] }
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
  runtime_exec: RuntimeTool<{
    command: string;
    cwd?: string;
    timeoutSeconds?: number;
    background?: boolean;
  }>;
  runtime_read_file: RuntimeTool<{
    path: string;
    startLine?: number;
    lineCount?: number;
    offset?: number;
  }>;
  runtime_write_file: RuntimeTool<{ path: string; content: string }>;
  runtime_list_files: RuntimeTool<{ path?: string; depth?: number }>;
};

export type AllRuntimeTools = RuntimeTools &
  Record<
    `runtime_${"edit_file" | "search_files" | "find_files" | "read_job" | "stop_job" | "preview" | "run_code"}`,
    RuntimeTool<Record<string, unknown>>
  >;

function outputOf({ content, structuredContent, isError }: ToolResult): RuntimeToolOutput {
  const images = content.flatMap((block) =>
    block.type === "image" ? [{ image: block.data, mediaType: block.mimeType }] : [],
  );
  const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
  if (images[0]) return text ? { text, images } : images[0];
  return isError ? { error: text } : (structuredContent ?? text);
}

// The AI SDK passes the whole call and wants an image as a "file". Mastra passes the output alone,
// and knows an image only as "image-data", about which the AI SDK would warn.
function toModelOutput(given: RuntimeToolOutput | { output: RuntimeToolOutput }): object {
  const isAiSdk = typeof given === "object" && "output" in given;
  const output = isAiSdk ? given.output : given;
  if (typeof output === "string") return { type: "text", value: output };
  if ("error" in output) return { type: "error-text", value: output.error };
  const partOf = ({ image: data, mediaType }: Image): object =>
    isAiSdk
      ? { type: "file", mediaType, data: { type: "data", data } }
      : { type: "image-data", mediaType, data };
  if ("image" in output) return { type: "content", value: [partOf(output)] };
  if (!("images" in output)) return { type: "json", value: output };
  return {
    type: "content",
    value: [{ type: "text", text: output.text }, ...output.images.map(partOf)],
  };
}

/** The four tools, or all, for `generateText`, `streamText` or a Mastra `Agent`. */
export function runtimeTools(sandbox: Sandbox, options: { tools: "all" }): AllRuntimeTools;
export function runtimeTools(sandbox: Sandbox, options?: { tools?: ToolSet }): RuntimeTools;
export function runtimeTools(sandbox: Sandbox, { tools }: { tools?: ToolSet } = {}): RuntimeTools {
  const definitions = tools === "all" ? sandbox.allTools : sandbox.tools;
  const entries = definitions.map(({ name, title, description, inputSchema }) => [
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
