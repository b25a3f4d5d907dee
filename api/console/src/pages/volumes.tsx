import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { exactSize, size } from "../format.ts";
import { usePolled } from "../resource.ts";
import { confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { type FormValues, TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Code, Name, SandboxLink, Time } from "../ui/text.tsx";

type Volume = Schemas["Volume"];

function askToCreate(): void {
  const create = (values: FormValues): Promise<Volume> =>
    call("post", "/v1/volumes", {
      json: { name: values.text("name") ?? "", size: values.text("size") },
    });
  openDialog(
    <FormDialog title="New volume" verb="Create" submit={create}>
      <TextField label="Name" name="name" required />
      <TextField
        label="Size"
        name="size"
        placeholder="10GiB"
        hint="Only what it holds is stored."
      />
    </FormDialog>,
  );
}

function askToGrow(volume: Volume): void {
  const grow = (values: FormValues): Promise<Volume> =>
    call("patch", "/v1/volumes/{volume}", {
      path: { volume: volume.id },
      json: { size: values.text("size") ?? "" },
    });
  openDialog(
    <FormDialog title={["Grow ", <Name>{volume.name}</Name>]} verb="Grow" submit={grow}>
      <TextField
        label="Size"
        name="size"
        initial={exactSize(volume.size)}
        hint="Up to 1 TiB. No sandbox may have the volume meanwhile."
        required
      />
    </FormDialog>,
  );
}

function confirmDelete(volume: Volume): void {
  confirm({
    verb: "Delete",
    subject: <Name>{volume.name}</Name>,
    consequence: "All the files in it are deleted. This cannot be undone.",
    action: () => call("delete", "/v1/volumes/{volume}", { path: { volume: volume.id } }),
  });
}

function mountsOf({ mounts }: Volume): VNode[] {
  return mounts.map(({ sandboxId, path, readOnly }) => (
    <div key={sandboxId + path}>
      <SandboxLink id={sandboxId} /> at <Code>{path}</Code> {readOnly && "(read-only)"}
    </div>
  ));
}

export function VolumesPage(): VNode {
  const { canChange, isAdmin } = useAccess();
  const listing = usePolled((signal) => call("get", "/v1/volumes", { signal }), []);
  const create = (
    <button class="primary" onClick={askToCreate}>
      New volume
    </button>
  );
  const empty = (
    <Empty title="No volumes">
      Make one with {canChange && "New volume, or "}
      <code>hutch volume create</code>. Then mount it when you create a sandbox.
    </Empty>
  );
  return (
    <Page title="Volumes" summary="Disks that outlive sandboxes." actions={canChange && create}>
      <Loaded what="the volumes" resource={listing}>
        {({ volumes }) => (
          <Table
            label="Volumes"
            rows={volumes.toReversed()}
            rowKey={(row) => row.id}
            empty={empty}
            columns={[
              { title: "Volume", kind: "text", cell: (row) => <Name>{row.name}</Name> },
              isAdmin && { title: "Tenant", cell: (row) => <Name>{row.owner}</Name> },
              { title: "Size", kind: "number", cell: (row) => size(row.size) },
              { title: "Stored", kind: "number", cell: (row) => size(row.storedBytes) },
              { title: "Mounted in", kind: "text", cell: mountsOf },
              { title: "Created", cell: (row) => <Time value={row.createdAt} /> },
              canChange && {
                title: "Actions",
                kind: "actions",
                cell: (row) => (
                  <>
                    <button onClick={() => askToGrow(row)}>Grow</button>
                    <button onClick={() => confirmDelete(row)}>Delete</button>
                  </>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
