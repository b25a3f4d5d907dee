// The SDK's names for what the service takes and gives. Times are RFC 3339. The fields come from
// openapi.ts, which `npm run generate` makes from api/openapi.yaml.

import type { components, operations } from "./openapi.ts";

type Schemas = components["schemas"];
type JsonOf<Message extends { content: { "application/json": unknown } } | undefined> =
  NonNullable<Message>["content"]["application/json"];

/** Bytes, or text such as "4GiB". */
export type Size = Schemas["Size"];

/** A line for the shell, or a program and its arguments. */
export type Command = string | readonly string[];

export interface SandboxSettings extends Omit<
  Schemas["CreateSandbox"],
  "getOrCreate" | "leaseSeconds"
> {
  /** How long the sandbox outlives this program: 60 by default without a name. 0 is no lease. */
  leaseSeconds?: number;
}

// The SDK renews a lease on the terms that it took, so `update` cannot change them.
export type SandboxChanges = Omit<Schemas["UpdateSandbox"], "leaseSeconds">;
export type SandboxInfo = Omit<Schemas["Sandbox"], "keptSnapshot">;
export type LeaseInfo = Schemas["Lease"];

export type SandboxSize = JsonOf<operations["resizeSandbox"]["requestBody"]>;
export type GuestStats = JsonOf<operations["getStats"]["responses"][200]>;

export type WakeOptions = JsonOf<operations["wakeSandbox"]["requestBody"]>;
export type WokenSandbox = Schemas["Sandbox"];

export type TerminalSize = Schemas["TerminalSize"];
export type Limits = Schemas["Limits"];
export type CommandSettings = Omit<Schemas["Command"], "command" | "argv" | "id">;
export type Exit = Schemas["Exit"];
export type ProcessInfo = Schemas["Process"];

/** A stream over 1 MiB has its middle cut. `stdoutBytes` and `stderrBytes` are the true sizes. */
export interface ExecResult<Data = string> extends Omit<Schemas["Result"], "stdout" | "stderr"> {
  stdout: Data;
  stderr: Data;
}

export type FileInfo = Schemas["File"];
export type CopyReport = Schemas["CopyReport"];
export type Change = Schemas["Change"];

export type ContextInfo = Schemas["Context"];
export type CodeResult = Schemas["CodeResult"];
export type CodeError = Schemas["CodeError"];
export type Table = Schemas["Table"];

export type SnapshotInfo = Schemas["Snapshot"];
export type VolumeInfo = Schemas["Volume"];
export type Usage = Schemas["Usage"];
export type UsageReport = Schemas["UsageReport"];

export type FleetStats = JsonOf<operations["getFleetStats"]["responses"][200]>;
export type EventType = Schemas["EventType"];
export type RecordedEvent = Schemas["RecordedEvent"];

export type KeyOptions = JsonOf<operations["createKey"]["requestBody"]>;
export type KeyInfo = Schemas["Key"];
export interface NewKey extends KeyInfo {
  /** The key itself, which the service never gives again. */
  token: string;
}
/** What is left out stays as it is, and "none" removes a limit. */
export type QuotaLimits = JsonOf<operations["setQuota"]["requestBody"]>;
export type Quota = Schemas["Quota"];

export type ImageInfo = Schemas["Image"];
export type PrunedImages = Schemas["PrunedImages"];

export type PullOptions = Schemas["RegistryAccess"] & {
  /** Does nothing if there is an image of that name. */
  ifMissing?: boolean;
  onProgress?: (bytes: number, totalBytes: number) => void;
  signal?: AbortSignal;
};

export type NetworkMode = Schemas["NetworkMode"];
export type NetworkSettings = Schemas["NetworkSettings"];
export type NetworkInfo = Schemas["Network"];
export type Denial = Schemas["Denial"];
export type SecretInfo = Schemas["Secret"];
export type Preview = Schemas["Preview"];

/** The four tools, or all. */
export type ToolSet = "default" | "all";
/** One of the tools for a model, as MCP defines a tool. */
export type ToolDefinition = Schemas["Tool"];
export type ToolResult = Schemas["ToolResult"];
export type ToolContent = ToolResult["content"][number];
