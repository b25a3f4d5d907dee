import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { urlToHttpOptions } from "node:url";
import { promisify } from "node:util";

import { InvalidArgumentError, ServiceUnavailableError } from "./errors.ts";

export interface ClientOptions {
  /** https://HOST:PORT or unix:///PATH. By default HUTCH_URL, or else the local service. */
  url?: string;
  /** By default HUTCH_API_KEY. */
  apiKey?: string;
  /** A PEM file of certificate authorities to trust. By default HUTCH_CA_FILE. */
  caFile?: string;
}

/** Where a service is, and how to call it. */
export interface Address {
  url: string;
  /** Whether it is the service that clients start on demand. */
  isLocal: boolean;
  connection: RequestOptions;
  /** Behind a proxy, the service may live under a path. */
  basePath: string;
  headers: Record<string, string>;
}

function variable(name: string): string {
  return process.env[name]?.trim() ?? "";
}

function localSocket(): string {
  const state = variable("XDG_STATE_HOME") || join(homedir(), ".local/state");
  return resolve(variable("HUTCH_HOME") || join(state, "hutch"), "hutch.sock");
}

export function findAddress(options: ClientOptions): Address {
  const given = options.url ?? variable("HUTCH_URL");
  const apiKey = options.apiKey?.trim() ?? variable("HUTCH_API_KEY");
  const caFile = options.caFile ?? variable("HUTCH_CA_FILE");
  const url = given || `unix://${localSocket()}`;
  const headers: Address["headers"] = apiKey ? { authorization: `Bearer ${apiKey}` } : {};

  const socketPath = /^unix:(?:\/\/)?(.+)/i.exec(url)?.[1];
  if (socketPath) {
    return { url, isLocal: !given, connection: { socketPath }, basePath: "", headers };
  }
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    const advice = "write https://HOST:PORT or unix:///PATH";
    throw new InvalidArgumentError(
      "invalid_argument",
      `'${url}' is not a service's URL; ${advice}`,
    );
  }
  const parsed = new URL(url);
  const connection = { ...urlToHttpOptions(parsed), ca: caFile ? readFileSync(caFile) : undefined };
  return {
    url,
    isLocal: false,
    connection,
    basePath: parsed.pathname.replace(/\/+$/, ""),
    headers,
  };
}

/** Runs `hutch ps`, which starts the local service safely even if other clients race to do so. */
export async function startLocalService(): Promise<void> {
  const program = variable("HUTCH_BIN") || "hutch";
  try {
    const env = { ...process.env, HUTCH_URL: "" };
    const { stderr } = await promisify(execFile)(program, ["ps"], { env, maxBuffer: Infinity });
    process.stderr.write(stderr);
  } catch (cause) {
    const { code, stderr, message } = cause as NodeJS.ErrnoException & { stderr?: string };
    const reason =
      code === "ENOENT"
        ? `there is no '${program}' to start one with. Put Hutch's build/ on PATH, or set ` +
          "HUTCH_BIN to the program, or set HUTCH_URL to a service"
        : `it could not be started: ${stderr?.trim() || message}`;
    const options = { cause, mayHaveArrived: false };
    throw new ServiceUnavailableError(`no Hutch service is running, and ${reason}`, options);
  }
}
