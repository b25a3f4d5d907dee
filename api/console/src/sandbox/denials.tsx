import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { call } from "../api/client.ts";
import type { Sandbox, Schemas } from "../api/types.ts";
import { count } from "../format.ts";
import { useOnce, usePolled } from "../resource.ts";
import { Toolbar } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Code, Name, Time } from "../ui/text.tsx";
import { NetworkPolicy } from "./network.tsx";

function destination({ name, address, port }: Schemas["Denial"]): string {
  const host = name ?? (address?.includes(":") ? `[${address}]` : address) ?? "";
  return port === null ? host : `${host}:${port}`;
}

export function DenialsTab({ sandbox: { id } }: { sandbox: Sandbox }): VNode {
  const listing = useOnce(
    (signal) => call("get", "/v1/sandboxes/{id}/network/denials", { path: { id }, signal }),
    [id],
  );
  // A call for the denials puts off the end of the sandbox's lease, so the events are polled instead.
  const latest = usePolled(
    (signal) =>
      call("get", "/v1/events", {
        query: { sandbox: id, type: ["denied"], order: "newest", limit: 1 },
        signal,
      }),
    [id],
    2,
  ).data?.events[0]?.id;
  useEffect(() => void (latest && listing.reload()), [latest]);

  const empty = (
    <Empty title="Nothing was denied">
      If a connection from this sandbox fails, look here for the reason.
    </Empty>
  );
  return (
    <>
      <Toolbar actions={<button onClick={listing.reload}>Refresh</button>}>
        <p class="muted">What its network refused since the service started, the latest first.</p>
      </Toolbar>
      <Loaded what="the denials" resource={listing}>
        {({ denials }) => (
          <Table
            label="Denials"
            rows={denials.toReversed()}
            rowKey={(row) =>
              JSON.stringify([row.protocol, destination(row), row.address, row.reason])
            }
            empty={empty}
            columns={[
              {
                title: "Destination",
                kind: "text",
                cell: (row) => <Code>{destination(row)}</Code>,
              },
              { title: "Protocol", cell: (row) => row.protocol },
              { title: "Reason", kind: "text", cell: (row) => <Name>{row.reason}</Name> },
              { title: "Times", kind: "number", cell: (row) => count(row.count) },
              { title: "Last", cell: (row) => <Time value={row.lastAt} /> },
            ]}
          />
        )}
      </Loaded>
      <NetworkPolicy id={id} />
    </>
  );
}
