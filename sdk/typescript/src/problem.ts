import * as errors from "./errors.ts";
import type { components } from "./openapi.ts";

/** An error as the service sends it. */
export type Problem = components["schemas"]["Problem"];

const BY_CODE: Record<string, typeof errors.HutchError> = {
  file_not_found: errors.FileNotFoundError,
  sandbox_not_found: errors.SandboxNotFoundError,
  sandbox_stopped: errors.SandboxNotFoundError,
  sandbox_crashed: errors.SandboxCrashedError,
  host_full: errors.CapacityError,
  out_of_memory: errors.CapacityError,
  no_space: errors.CapacityError,
  quota_exceeded: errors.QuotaExceededError,
  busy: errors.BusyError,
};

const BY_STATUS: Record<number, typeof errors.HutchError> = {
  400: errors.InvalidArgumentError,
  401: errors.AuthenticationError,
  402: errors.SpendingCapError,
  403: errors.PermissionDeniedError,
  404: errors.NotFoundError,
  409: errors.ConflictError,
  429: errors.BusyError,
};

export function errorOf({ status, code, detail }: Problem): errors.HutchError {
  if (code === "unavailable") {
    return new errors.ServiceUnavailableError(detail, { mayHaveArrived: true });
  }
  const type = BY_CODE[code] ?? BY_STATUS[status] ?? errors.HutchError;
  return new type(code, detail);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof errors.HutchError && codes.includes(error.code);
}

/** The result of `work`, or undefined if it fails with one of the codes. */
export async function unless<T>(codes: string[], work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!hasCode(error, ...codes)) throw error;
    return undefined;
  }
}
