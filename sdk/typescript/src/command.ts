import { randomUUID } from "node:crypto";

import { HutchError, ServiceUnavailableError } from "./errors.ts";
import { hasCode } from "./problem.ts";
import type { Command } from "./types.ts";

/** The request's fields for a command. The id makes the command outlive its connection. */
export function commandFields(command: Command): { id: string } {
  const words = typeof command === "string" ? { command } : { argv: command };
  return { ...words, id: randomUUID() };
}

/**
 * Starts a command, and rejoins it by its id if the connection breaks.
 *
 * The request is never repeated: a sandbox forgets finished commands, so that could run one twice.
 */
export async function startOnce<T>(start: () => Promise<T>, rejoin: () => Promise<T>): Promise<T> {
  try {
    return await start();
  } catch (cause) {
    if (!(cause instanceof ServiceUnavailableError && cause.mayHaveArrived)) throw cause;
    return rejoin().catch((error: unknown) => {
      // That refusal would say that nothing was done, when the command may be running.
      if (error instanceof HutchError && error.retryAfterSeconds !== undefined) throw cause;
      if (!hasCode(error, "process_not_found")) throw error;
      throw new ServiceUnavailableError(
        "the connection broke, and the sandbox does not list the command. It most likely never " +
          "started: run it again if a second run would do no harm",
        { cause, mayHaveArrived: true },
      );
    });
  }
}
