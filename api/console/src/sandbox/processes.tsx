import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call, stream } from "../api/client.ts";
import type { Sandbox, Schemas } from "../api/types.ts";
import { bytesOf } from "../bytes.ts";
import { size } from "../format.ts";
import { useOnce } from "../resource.ts";
import { confirm, Dialog, openDialog } from "../ui/dialog.tsx";
import { Output } from "../ui/output.tsx";
import { Toolbar } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Badge, Code, Name, Time } from "../ui/text.tsx";

type Process = Schemas["Process"];

const TAIL_SIZE = 64 * 1024;

/** The end of what it has written so far. A stream left open would keep the sandbox awake. */
async function readOutput(id: string, process: string, signal: AbortSignal): Promise<string> {
  const path = { id, process };
  const now = await call("get", "/v1/sandboxes/{id}/processes/{process}", { path, signal });
  const query = {
    stdoutOffset: Math.max(0, now.stdoutBytes - TAIL_SIZE),
    stderrOffset: Math.max(0, now.stderrBytes - TAIL_SIZE),
  };
  const left = {
    stdout: now.stdoutBytes - query.stdoutOffset,
    stderr: now.stderrBytes - query.stderrOffset,
  };
  const read = { stdout: "", stderr: "" };
  const route = "/v1/sandboxes/{id}/processes/{process}/output";
  for await (const event of stream("get", route, { path, query, signal })) {
    if ("data" in event && left[event.type] > 0) {
      const piece = atob(event.data);
      read[event.type] += piece;
      left[event.type] -= piece.length;
    }
    if (event.type === "ping" || (left.stdout <= 0 && left.stderr <= 0)) break;
  }
  return new TextDecoder().decode(bytesOf(read.stdout + read.stderr));
}

function OutputDialog({ id, process }: { id: string; process: Process }): VNode {
  const output = useOnce((signal) => readOutput(id, process.id, signal), []);
  const refresh = <button onClick={output.reload}>Refresh</button>;
  return (
    <Dialog title={<Code>{process.command}</Code>} isWide actions={!process.exit && refresh}>
      <p class="muted">The last {size(TAIL_SIZE)} of its stdout, and then of its stderr.</p>
      <Loaded what="the output" resource={output}>
        {(text) => <Output label="Output" text={text || "It has written nothing."} followsEnd />}
      </Loaded>
    </Dialog>
  );
}

function Status({ exit }: { exit: Process["exit"] }): VNode {
  if (!exit) return <Badge tone="good">running</Badge>;
  if (exit.outOfMemory) return <Badge tone="bad">out of memory</Badge>;
  if (exit.timedOut) return <Badge tone="bad">timed out</Badge>;
  return <Badge tone={exit.exitCode === 0 ? "plain" : "bad"}>exit {exit.exitCode}</Badge>;
}

export function ProcessesTab({ sandbox: { id } }: { sandbox: Sandbox }): VNode {
  const { canChange } = useAccess();
  const listing = useOnce(
    (signal) => call("get", "/v1/sandboxes/{id}/processes", { path: { id }, signal }),
    [id],
  );
  function confirmKill(process: Process): void {
    const path = { id, process: process.id };
    confirm({
      verb: "Kill",
      subject: `process ${process.pid}`,
      consequence: ["This ends ", <Code>{process.command}</Code>, " and all that it started."],
      action: () =>
        call("delete", "/v1/sandboxes/{id}/processes/{process}", { path }).then(listing.reload),
    });
  }
  const empty = (
    <Empty title="No commands have run">
      Open the Terminal, or use <code>hutch exec</code>. Then refresh.
    </Empty>
  );
  return (
    <>
      <Toolbar actions={<button onClick={listing.reload}>Refresh</button>}>
        <p class="muted">The commands that were started through Hutch, the latest first.</p>
      </Toolbar>
      <Loaded what="the processes" resource={listing}>
        {({ processes }) => (
          <Table
            label="Processes"
            rows={processes.toReversed()}
            rowKey={(row) => row.id}
            empty={empty}
            columns={[
              { title: "Command", kind: "text", cell: (row) => <Code>{row.command}</Code> },
              { title: "Status", cell: (row) => <Status exit={row.exit} /> },
              { title: "PID", kind: "number", cell: (row) => row.pid },
              { title: "User", cell: (row) => <Name>{row.user}</Name> },
              { title: "Started", cell: (row) => <Time value={row.startedAt} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: (row) => (
                  <>
                    {canChange && !row.exit && (
                      <button onClick={() => confirmKill(row)}>Kill</button>
                    )}
                    <button onClick={() => openDialog(<OutputDialog id={id} process={row} />)}>
                      Output
                    </button>
                  </>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
