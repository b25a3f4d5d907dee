import type { VNode } from "preact";
import { send } from "../api/client.ts";
import type { Sandbox } from "../api/types.ts";
import { useOnce } from "../resource.ts";
import { Output } from "../ui/output.tsx";
import { Toolbar } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";

export function LogTab({ sandbox: { id, state } }: { sandbox: Sandbox }): VNode {
  const log = useOnce(
    async (signal) =>
      (await send("get", "/v1/sandboxes/{id}/logs", { path: { id }, signal })).text(),
    [id, state],
  );
  return (
    <>
      <Toolbar actions={<button onClick={log.reload}>Refresh</button>}>
        <p class="muted">The end of what the guest wrote to its console.</p>
      </Toolbar>
      <Loaded what="the log" resource={log}>
        {(text) =>
          text.trim() ? (
            <Output label="Log" text={text} followsEnd />
          ) : (
            <Empty title="The log is empty">
              Look here after a crash. For a command's output, see Processes.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
