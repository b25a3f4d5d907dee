// Reads an answer, which may be the service's or that of a proxy in front of it.

import type { IncomingHttpHeaders } from "node:http";

import {
  BusyError,
  type HutchError,
  InvalidArgumentError,
  ServiceUnavailableError,
} from "./errors.ts";
import { errorOf, type Problem } from "./problem.ts";

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

function parse(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

function isProblem(reply: unknown): reply is Problem {
  const { status, code, detail } = (reply ?? {}) as Partial<Problem>;
  return typeof status === "number" && status >= 400 && code !== undefined && detail !== undefined;
}

function proxyError(url: string, status: number): HutchError {
  const answered = `${url} answered with status ${status}`;
  if (status === 413) {
    return new InvalidArgumentError(
      "limit_exceeded",
      `${answered}: the request is too large for a proxy in front of the service; raise the ` +
        "proxy's limit, which in nginx is client_max_body_size",
    );
  }
  if (status === 429) {
    return new BusyError("too_many_requests", `${answered}: a proxy limits the rate of calls`);
  }
  const message = [502, 503, 504].includes(status)
    ? `${answered}: a proxy got no answer from the service; check that \`hutch serve\` runs ` +
      "behind it, and the proxy's timeouts"
    : `${answered}, and not as Hutch does; check HUTCH_URL`;
  return new ServiceUnavailableError(message, { mayHaveArrived: true });
}

export function refusalOf(url: string, { status, headers, body }: Answer): HutchError {
  const reply = parse(body);
  const error = isProblem(reply) ? errorOf(reply) : proxyError(url, status);
  const delay = headers["retry-after"] ?? "";
  if (![429, 503].includes(status) || !/^\d+$/.test(delay)) return error;
  const refusal =
    error instanceof ServiceUnavailableError
      ? new ServiceUnavailableError(error.message, { mayHaveArrived: false })
      : error;
  refusal.retryAfterSeconds = Number(delay);
  return refusal;
}

/** The JSON of a success. A late answer sends its status early, so it may hold a problem. */
export function jsonOf(url: string, { status, headers, body }: Answer): unknown {
  if (status === 204) return undefined;
  const reply = parse(body);
  if (reply === undefined) {
    // A proxy may pass on an answer that broke off as though it were whole.
    throw new ServiceUnavailableError(`the answer from ${url} broke off, or is not JSON`, {
      mayHaveArrived: true,
    });
  }
  if (headers["hutch-late-answer"] && isProblem(reply)) throw errorOf(reply);
  return reply;
}
