import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Sandbox } from "../api/types.ts";
import { Failure } from "../ui/states.tsx";
import { Connection, type Status } from "./connection.ts";

// A phone's keyboard lacks these.
const KEYS = {
  Esc: "\x1b",
  Tab: "\t",
  "Ctrl-C": "\x03",
  "Ctrl-D": "\x04",
  "↑": "\x1b[A",
  "↓": "\x1b[B",
};

export function TerminalTab({ sandbox }: { sandbox: Sandbox }): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const bar = useRef<HTMLDivElement>(null);
  const connection = useRef<Connection>(null);
  const [status, setStatus] = useState<Status>({ kind: "connecting" });
  const [restarts, setRestarts] = useState(0);
  const restart = (): void => setRestarts(restarts + 1);

  useEffect(() => {
    if (!parent.current) return;
    const opened = new Connection(sandbox.id, parent.current, setStatus, () =>
      bar.current?.focus(),
    );
    connection.current = opened;
    return () => opened.close();
  }, [sandbox.id, restarts]);
  useEffect(
    () => connection.current?.restAfter(sandbox.idlePauseSeconds),
    [sandbox.id, restarts, sandbox.idlePauseSeconds],
  );

  return (
    <div class="terminal-frame">
      <div class="terminal-screen">
        <div ref={parent} />
      </div>
      <div ref={bar} class="terminal-bar" role="status" tabIndex={-1}>
        {status.kind === "connecting" && "Connecting to a shell…"}
        {status.kind === "connected" && (
          <span>
            Connected. <span class="with-keyboard">Ctrl+Shift+X leaves the terminal.</span>
          </span>
        )}
        {status.kind === "resting" && (
          <>
            Resting, so that the sandbox can pause. Type to go on.
            <button onClick={() => connection.current?.resume()}>Show new output</button>
          </>
        )}
        {status.kind === "exited" && (
          <>
            The shell has ended with the status {status.code}.
            <button onClick={restart}>New shell</button>
          </>
        )}
        {status.kind === "failed" && <Failure error={status.error} retry={restart} />}
      </div>
      <div class="terminal-keys">
        {Object.entries(KEYS).map(([label, keys]) => (
          <button key={label} onClick={() => connection.current?.screen.type(keys)}>
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}
