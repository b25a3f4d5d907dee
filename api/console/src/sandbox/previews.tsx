import type { VNode } from "preact";
import { call } from "../api/client.ts";
import type { Sandbox } from "../api/types.ts";
import { usePolled } from "../resource.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { Checkbox, type FormValues, NumberField } from "../ui/fields.tsx";
import { Toolbar } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Badge } from "../ui/text.tsx";

function askToCreate(id: string): void {
  const create = (values: FormValues): Promise<unknown> =>
    call("post", "/v1/sandboxes/{id}/previews", {
      path: { id },
      json: { port: values.number("port") ?? 0, public: values.flag("public") },
    });
  openDialog(
    <FormDialog title="New preview" verb="Create" submit={create}>
      <NumberField label="Port" name="port" min={1} max={65535} placeholder="5173" required />
      <Checkbox name="public">Public: open to anyone, with no secret in its address</Checkbox>
    </FormDialog>,
  );
}

function confirmRevoke(id: string, port: number): void {
  confirm({
    verb: "Revoke",
    subject: `the preview of port ${port}`,
    consequence: "Its address stops working, and its open connections end.",
    action: () => call("delete", "/v1/sandboxes/{id}/previews/{port}", { path: { id, port } }),
  });
}

export function PreviewsTab({ sandbox: { id } }: { sandbox: Sandbox }): VNode {
  const listing = usePolled(
    (signal) => call("get", "/v1/sandboxes/{id}/previews", { path: { id }, signal }),
    [id],
  );
  const create = <button onClick={() => askToCreate(id)}>New preview</button>;
  const empty = (
    <Empty title="No previews">
      Start a web server in the sandbox, and give its port to New preview, or{" "}
      <code>hutch preview</code>.
    </Empty>
  );
  return (
    <>
      <Toolbar actions={create}>
        <p class="muted">Web addresses for its ports. Opening one wakes the sandbox.</p>
      </Toolbar>
      <Loaded what="the previews" resource={listing}>
        {({ previews }) => (
          <Table
            label="Previews"
            rows={previews}
            rowKey={(row) => String(row.port)}
            empty={empty}
            columns={[
              { title: "Port", cell: (row) => row.port },
              {
                title: "Address",
                kind: "text",
                cell: ({ url }) => (
                  <a href={url} target="_blank" rel="noopener noreferrer">
                    {url}
                  </a>
                ),
              },
              {
                title: "Access",
                cell: (row) => (
                  <Badge tone={row.public ? "warn" : "plain"}>
                    {row.public ? "public" : "private"}
                  </Badge>
                ),
              },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ url, port }) => (
                  <>
                    <CopyButton text={url} />
                    <button onClick={() => confirmRevoke(id, port)}>Revoke</button>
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
