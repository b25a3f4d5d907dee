import {
  createSdkMcpServer,
  type McpSdkServerConfigWithInstance,
} from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";

import type { Sandbox } from "./sandbox.ts";
import type { ToolSet } from "./types.ts";

/** For `allowedTools`, with the server under `mcpServers: { runtime: ... }`. */
export const RUNTIME_TOOL_NAMES: string[] = [
  "mcp__runtime__runtime_exec",
  "mcp__runtime__runtime_read_file",
  "mcp__runtime__runtime_write_file",
  "mcp__runtime__runtime_list_files",
];

/** Allows each tool that the server has, as with `tools: "all"`. */
export const ALL_RUNTIME_TOOLS: string[] = ["mcp__runtime"];

/** The four tools, or all, as an MCP server that runs in this process. */
export function runtimeMcpServer(
  sandbox: Sandbox,
  options: { tools?: ToolSet } = {},
): McpSdkServerConfigWithInstance {
  const definitions = options.tools === "all" ? sandbox.allTools : sandbox.tools;
  const tools = definitions.map(({ name, title, description, inputSchema, annotations }) => ({
    name,
    description,
    inputSchema: (z.fromJSONSchema(inputSchema) as z.ZodObject).shape,
    annotations: { title, ...annotations },
    handler: (input: object, extra: unknown) =>
      sandbox.callTool(name, input, (extra as { signal?: AbortSignal } | undefined)?.signal),
  }));
  return createSdkMcpServer({ name: "runtime", tools, alwaysLoad: true });
}
