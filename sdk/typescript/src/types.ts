// What the service takes and gives, as api/openapi.yaml defines it. Times are RFC 3339.

/** Bytes, or text such as "4GiB". */
export type Size = number | string;

/** A line for the shell, or a program and its arguments. */
export type Command = string | readonly string[];

export interface SandboxSettings {
  /** A sandbox with a name outlives its client. */
  name?: string;
  cpus?: number;
  memory?: Size;
  disk?: Size;
  image?: string;
  /** Variables for every command. */
  env?: Record<string, string>;
  labels?: Record<string, string>;
  /** 60 by default. 0 turns the idle pause off. */
  idlePauseSeconds?: number;
  /** How long it runs on once this program has died: 60 without a name. 0 is no lease. */
  leaseSeconds?: number;
  /** How long it is kept once paused: 30 without a name, and with one until it is stopped. */
  keepDays?: number | "none";
  /** Dollars, over its whole life. It pauses there. */
  spendingCap?: number;
  /** The name or id of a snapshot to start from. */
  snapshot?: string;
  volumes?: { volume: string; path: string; readOnly?: boolean }[];
  /** From a snapshot, that snapshot's by default. */
  network?: NetworkSettings;
  /** Gives it no network for life, which works on a host that cannot make one. */
  unplugged?: boolean;
}

export interface SandboxChanges {
  /** Laid over those that it has. */
  labels?: Record<string, string>;
  removeLabels?: string[];
  idlePauseSeconds?: number;
  keepDays?: number | "none";
  spendingCap?: number | "none";
}

export interface LeaseInfo {
  seconds: number;
  endsAt: string;
}

export interface WakeOptions {
  /** Boots the disk of a paused sandbox too, and so ends its processes. */
  cold?: boolean;
  /** Takes a crashed sandbox back to its last pause, fork or snapshot, with its processes. */
  lastSave?: boolean;
}

export interface WokenSandbox extends SandboxInfo {
  /** After `lastSave`: the id of a new snapshot, which has the disk as the crash left it. */
  keptSnapshot?: string | null;
}

export interface SandboxInfo {
  id: string;
  name: string | null;
  owner: string;
  state: "running" | "paused" | "crashed" | "stopped";
  /** Why it crashed, or what a running one is waiting for. */
  reason: string | null;
  pauseReason:
    "idle" | "requested" | "lease_ended" | "spending_cap" | "shutdown" | "host_memory" | null;
  cpus: number;
  memory: number;
  disk: number;
  image: string;
  labels: Record<string, string>;
  idlePauseSeconds: number;
  /** Null if it is kept until it is stopped. */
  keepDays: number | null;
  keptUntil: string | null;
  spendingCap: number | null;
  lease: LeaseInfo | null;
  volumes: { id: string; name: string; path: string; readOnly: boolean }[];
  forkedFrom: string | null;
  storedBytes: number;
  lastSnapshotBytes: number;
  /** In a cluster, the node that it runs on. */
  node: string | null;
  /** In a cluster, what it lost when a node last went down under it. */
  lastLoss: string | null;
  createdAt: string;
}

export interface TerminalSize {
  rows?: number;
  columns?: number;
}

export interface CommandSettings {
  /** /workspace by default. */
  cwd?: string;
  env?: Record<string, string>;
  /** Such as "root". By default, an ordinary user with password-less sudo. */
  user?: string;
  /** Ends it and all that it started, with exit code 124. No limit by default. */
  timeoutSeconds?: number;
  /** Runs it on a terminal, with all its output on stdout. */
  pty?: TerminalSize;
}

export interface Exit {
  /** As a shell gives it: 126, 127, or 128 + a signal. 124 after a timeout. */
  exitCode: number;
  signal: number | null;
  timedOut: boolean;
  outOfMemory: boolean;
  durationMs: number;
}

/** Of a stream over 1 MiB, the middle is cut. `stdoutBytes` and `stderrBytes` are the true sizes. */
export interface ExecResult<Data = string> extends Exit {
  id: string;
  stdout: Data;
  stdoutBytes: number;
  stdoutTruncated: boolean;
  stderr: Data;
  stderrBytes: number;
  stderrTruncated: boolean;
}

export interface ProcessInfo {
  id: string;
  pid: number;
  command: string;
  user: string;
  pty: boolean;
  startedAt: string;
  stdoutBytes: number;
  stderrBytes: number;
  /** Null while it runs. */
  exit: Exit | null;
}

export interface FileInfo {
  /** Absolute, except in a listing, where it is relative to the listed folder. */
  path: string;
  type: "file" | "directory" | "symlink" | "other";
  size: number;
  /** In octal, such as "0644". */
  mode: string;
  uid: number;
  gid: number;
  modifiedAt: string;
  linkTarget?: string;
}

export interface SnapshotInfo {
  id: string;
  name: string | null;
  owner: string;
  sandboxId: string | null;
  storedBytes: number;
  createdAt: string;
}

export interface VolumeInfo {
  id: string;
  name: string;
  owner: string;
  size: number;
  storedBytes: number;
  mounts: { sandboxId: string; path: string; readOnly: boolean }[];
  createdAt: string;
}

export interface Usage {
  runs: number;
  runningSeconds: number;
  cpuSeconds: number;
  billedCpuSeconds: number;
  memoryGibSeconds: number;
  storageGibSeconds: number;
  storedBytes: number;
  bytesSent: number;
  bytesReceived: number;
  /** In dollars. */
  cost: { cpu: number; memory: number; storage: number; total: number };
}

export interface UsageReport {
  rates: { vcpuHour: number; memoryGibHour: number; storageGibMonth: number };
  /** With stopped sandboxes, snapshots and volumes. */
  total: Usage;
  sandboxes: (Usage & { id: string; name: string | null })[];
}

export type NetworkMode = "public" | "allow-list" | "none";

export interface NetworkSettings {
  /** "public" at first. Giving `allow` without a mode makes it "allow-list". */
  mode?: NetworkMode;
  /** Such as "example.com", "*.example.com:443" or "10.0.0.0/8". */
  allow?: string[];
  deny?: string[];
  /** Keys of stored secrets. Each becomes a variable that holds a placeholder. */
  secrets?: string[];
  maxConnections?: number;
  bytesPerSecond?: Size;
  /** PEM certificates for the guest and the gateway to trust. */
  caRoots?: string;
  /** The text of a wg-quick file. */
  wireguard?: string;
}

export interface NetworkInfo {
  mode: NetworkMode;
  allow: string[];
  deny: string[];
  secrets: string[];
  maxConnections: number;
  bytesPerSecond: number;
  caRoots: string;
  hasWireguard: boolean;
  bytesSent: number;
  bytesReceived: number;
}

export interface Denial {
  protocol: "tcp" | "udp" | "dns" | "https";
  name: string | null;
  address: string | null;
  port: number | null;
  reason: string;
  count: number;
  lastAt: string;
}

export interface SecretInfo {
  key: string;
  hosts: string[];
  /** What a guest sees in place of the value. */
  placeholder: string;
  updatedAt: string;
}

export interface Preview {
  port: number;
  public: boolean;
  url: string;
}

/** One of the four tools for a model, as MCP defines a tool. */
export interface ToolDefinition {
  name: string;
  title: string;
  description: string;
  inputSchema: Record<string, unknown>;
  annotations: Record<string, boolean>;
}

export type ToolContent =
  { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

export type ToolResult = {
  content: ToolContent[];
  structuredContent?: { exitCode: number; stdout: string; stderr: string; note?: string };
  isError: boolean;
};
