export { HutchCodeModeTransport } from "./code-mode.ts";
export { HutchSandbox, type HutchSandboxOptions } from "./sandbox.ts";
export type { HutchProcessManager } from "./processes.ts";
