import { call } from "../api/client.ts";
import { hasCode } from "../api/errors.ts";
import type { Schemas } from "../api/types.ts";

const PROCESS = "/v1/sandboxes/{id}/processes/{process}";
// As `hutch shell` does.
const COMMAND = "command -v bash >/dev/null && exec bash; exec sh";

/** The shell that this browser tab has in a sandbox, which is started unless it still runs. */
export async function findOrStartShell(
  id: string,
  pty: Schemas["TerminalSize"],
): Promise<Schemas["Process"]> {
  const item = `hutch.shell.${id}`;
  const process = sessionStorage.getItem(item);
  try {
    const found = process && (await call("get", PROCESS, { path: { id, process } }));
    if (found && !found.exit) return found;
  } catch (error) {
    if (!hasCode(error, "process_not_found")) throw error;
  }
  const json = { command: COMMAND, pty };
  const started = await call("post", "/v1/sandboxes/{id}/processes", { path: { id }, json });
  sessionStorage.setItem(item, started.id);
  return started;
}
