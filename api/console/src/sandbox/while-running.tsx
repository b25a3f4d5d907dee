import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Sandbox } from "../api/types.ts";
import { refresh, useOnce } from "../resource.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { ActionButton } from "../ui/toasts.tsx";
import { wake } from "./actions.tsx";

/** Shows what calls into the guest only while that runs, since any such call would wake it. */
export function WhileRunning(props: { sandbox: Sandbox; what: string; children: VNode }): VNode {
  const { sandbox, what } = props;
  const { canChange } = useAccess();
  // `sandbox` is as old as the last poll, and may have paused since.
  const fresh = useOnce(
    async (signal) => {
      if (sandbox.state !== "running") return sandbox.state;
      const { state } = await call("get", "/v1/sandboxes/{id}", {
        path: { id: sandbox.id },
        signal,
      });
      if (state !== "running") refresh();
      return state;
    },
    [sandbox.state],
  );
  const button = (
    <ActionButton class="primary" action={() => wake(sandbox).then(fresh.reload)}>
      Wake it
    </ActionButton>
  );
  return (
    <Loaded what={`the ${what}`} resource={fresh}>
      {(state) =>
        state === "running" ? (
          props.children
        ) : (
          <Empty title={`This sandbox is ${state}`} action={canChange && button}>
            It must run for you to see its {what}.{" "}
            {state === "crashed" && "Its Log may say why it crashed. It boots with its files. "}
            {canChange ? "Looking has not woken it." : "Ask someone whose key can wake it."}
          </Empty>
        )
      }
    </Loaded>
  );
}
