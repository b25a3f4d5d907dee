export type { ClientOptions } from "./address.ts";
export { Hutch } from "./client.ts";
export type { CodeOptions, Execution } from "./code.ts";
export * from "./errors.ts";
export type { ExecOptions } from "./exec.ts";
export type { FileOptions, Files } from "./files.ts";
export type { CopyOptions } from "./folders/copy.ts";
export type { Watch, WatchOptions } from "./folders/watch.ts";
export type { Input } from "./input.ts";
export type { Output } from "./output.ts";
export type { FollowOptions, Process, SpawnOptions } from "./process.ts";
export type {
  EventFilter,
  EventFollower,
  FollowEventsOptions,
  ListEventsOptions,
} from "./record.ts";
export { Sandbox, type CreateOptions, type ForkOptions } from "./sandbox.ts";
export type * from "./types.ts";
