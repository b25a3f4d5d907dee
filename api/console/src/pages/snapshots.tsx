import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { nameOf, size } from "../format.ts";
import { usePolled } from "../resource.ts";
import { href } from "../route.ts";
import { FromSnapshotDialog } from "../sandbox/create.tsx";
import { confirm, openDialog } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Name, SandboxLink, Time } from "../ui/text.tsx";
import { toast } from "../ui/toasts.tsx";

type Snapshot = Schemas["Snapshot"];

function confirmDelete(snapshot: Snapshot): void {
  confirm({
    verb: "Delete",
    subject: <Name>{nameOf(snapshot)}</Name>,
    consequence: "This cannot be undone. Sandboxes that were made from it go on.",
    action: () => call("delete", "/v1/snapshots/{snapshot}", { path: { snapshot: snapshot.id } }),
  });
}

function confirmRollback(snapshot: Snapshot, id: string): void {
  confirm({
    verb: "Roll back",
    subject: ["to ", <Name>{nameOf(snapshot)}</Name>],
    consequence: `The sandbox ${id} loses all that it has done since, except in its volumes.`,
    action: async () => {
      const request = { path: { id }, json: { snapshot: snapshot.id } };
      const { name } = await call("post", "/v1/sandboxes/{id}/rollback", request);
      toast(["Rolled back ", <SandboxLink id={id} name={name} />, "."]);
    },
  });
}

function Actions({ snapshot }: { snapshot: Snapshot }): VNode {
  const { sandboxId } = snapshot;
  return (
    <>
      <button onClick={() => openDialog(<FromSnapshotDialog snapshot={snapshot} />)}>
        New sandbox
      </button>
      {sandboxId && <button onClick={() => confirmRollback(snapshot, sandboxId)}>Roll back</button>}
      <button onClick={() => confirmDelete(snapshot)}>Delete</button>
    </>
  );
}

export function SnapshotsPage(): VNode {
  const { canChange, isAdmin } = useAccess();
  const listing = usePolled((signal) => call("get", "/v1/snapshots", { signal }), []);
  const empty = (
    <Empty title="No snapshots">
      Open <a href={href("sandboxes")}>a sandbox</a>, and choose Snapshot.
    </Empty>
  );
  return (
    <Page title="Snapshots" summary="A sandbox's memory, processes and disk, kept to start from.">
      <Loaded what="the snapshots" resource={listing}>
        {({ snapshots }) => (
          <Table
            label="Snapshots"
            rows={snapshots.toReversed()}
            rowKey={(row) => row.id}
            empty={empty}
            columns={[
              { title: "Snapshot", kind: "text", cell: (row) => <Name>{nameOf(row)}</Name> },
              isAdmin && { title: "Tenant", cell: (row) => <Name>{row.owner}</Name> },
              { title: "Of", cell: (row) => row.sandboxId && <SandboxLink id={row.sandboxId} /> },
              { title: "Stored", kind: "number", cell: (row) => size(row.storedBytes) },
              { title: "Taken", cell: (row) => <Time value={row.createdAt} /> },
              canChange && {
                title: "Actions",
                kind: "actions",
                cell: (row) => <Actions snapshot={row} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
