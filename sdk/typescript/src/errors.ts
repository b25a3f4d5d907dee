import type { ExecResult } from "./types.ts";

/** The base of all of Hutch's errors. `code` is stable, and the message says what to do. */
export class HutchError extends Error {
  readonly code: string;
  /** Set if the call did nothing, and may be made again after this long. */
  retryAfterSeconds?: number;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.code = code;
  }
}

/** The service cannot be reached, or the connection to it broke. */
export class ServiceUnavailableError extends HutchError {
  /** False only when it is certain that the request did nothing. */
  readonly mayHaveArrived: boolean;

  constructor(message: string, options: ErrorOptions & { mayHaveArrived: boolean }) {
    super("unavailable", message, options);
    this.mayHaveArrived = options.mayHaveArrived;
  }
}

/** A command that was run with `check` did not exit with 0. */
export class CommandError extends HutchError {
  readonly result: ExecResult<string | Uint8Array>;

  constructor(result: ExecResult<string | Uint8Array>) {
    const ending = result.timedOut ? "timed out" : `exited with ${result.exitCode}`;
    const stderr = Buffer.from(result.stderr).toString().trim().slice(-2000);
    super("command_failed", `the command ${ending}${stderr && `: ${stderr}`}`);
    this.result = result;
  }
}

export class AuthenticationError extends HutchError {}
export class InvalidArgumentError extends HutchError {}
export class PermissionDeniedError extends HutchError {}
export class ConflictError extends HutchError {}
export class NotFoundError extends HutchError {}
export class FileNotFoundError extends NotFoundError {}
/** The sandbox was stopped, or never made. */
export class SandboxNotFoundError extends NotFoundError {}
export class SandboxCrashedError extends HutchError {}
export class SpendingCapError extends HutchError {}
/** The call would take the tenant past a quota, which the message names. */
export class QuotaExceededError extends HutchError {}
/** The service is busy, or the tenant has used up its share of something. */
export class BusyError extends HutchError {}
/** The host, or the sandbox's disk, is full. */
export class CapacityError extends HutchError {}
