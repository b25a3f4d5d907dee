import type { Schemas } from "./types.ts";

/** A refusal or a failure that the service, or a proxy in front of it, reported. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(problem: Omit<Schemas["Problem"], "title">) {
    super(problem.detail);
    this.status = problem.status;
    this.code = problem.code;
  }

  static async from(response: Response): Promise<ApiError> {
    if (response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
      return new ApiError((await response.json()) as Schemas["Problem"]);
    }
    const { status } = response;
    const detail = `A proxy answered with the status ${status}. Check that the service is running.`;
    return new ApiError({ status, code: "proxy", detail });
  }
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code;
}

/** Whether asking again would only get the same answer. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.status < 500 && error.status !== 429;
}

export function messageOf(error: unknown): string {
  // That is how fetch() reports every failure of the network.
  if (error instanceof TypeError) {
    return "The service cannot be reached. Check your connection, and that it is running.";
  }
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}
