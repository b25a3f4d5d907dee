import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { usePolled } from "../resource.ts";
import { href } from "../route.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { confirm, Dialog, FormDialog, openDialog } from "../ui/dialog.tsx";
import { Checkbox, ChoiceField, type FormValues, TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Badge, Name, SandboxLink, Time } from "../ui/text.tsx";

type Key = Schemas["Key"];

const LIFETIMES: [string, string][] = [
  ["", "Never"],
  ["3600", "In an hour"],
  ["86400", "In a day"],
  ["2592000", "In 30 days"],
  ["31536000", "In a year"],
];

async function createKey(values: FormValues): Promise<void> {
  const key = await call("post", "/v1/keys", {
    json: {
      owner: values.text("owner"),
      administrator: values.flag("administrator") || undefined,
      readOnly: values.flag("readOnly"),
      sandbox: values.text("sandbox"),
      expiresInSeconds: values.number("expires"),
    },
  });
  // The generated type lacks the members that the document puts beside a $ref.
  const { token } = key as Key & { token: string };
  openDialog(
    <Dialog title="Your new key" actions={<CopyButton class="primary" text={token} />}>
      <p>Copy it now. It is shown only this once.</p>
      <code class="secret">{token}</code>
    </Dialog>,
  );
}

function NewKeyDialog(): VNode {
  const { isAdmin } = useAccess();
  return (
    <FormDialog title="New key" verb="Create" submit={createKey}>
      {isAdmin ? (
        <TextField label="Tenant" name="owner" hint="The key sees only this tenant's things." />
      ) : (
        <p>It must be read-only or for one sandbox, and it ends with the key that you are using.</p>
      )}
      <TextField label="Only for the sandbox" name="sandbox" placeholder="A name or an id" />
      <ChoiceField label="Expires" name="expires" choices={LIFETIMES} />
      <Checkbox name="readOnly" initial={!isAdmin}>
        Read-only: it can look, and can neither change nor wake anything
      </Checkbox>
      {isAdmin && <Checkbox name="administrator">Administrator, in place of a tenant</Checkbox>}
    </FormDialog>
  );
}

function confirmRevoke(key: Key, isOwn: boolean): void {
  confirm({
    verb: "Revoke",
    subject: `the key ${key.id}`,
    consequence: [
      "It stops working at once, and so do the keys that it made. What ",
      <Name>{key.owner}</Name>,
      " has stays.",
      isOwn && <strong> You signed in with this key, so you will be signed out.</strong>,
    ],
    action: () => call("delete", "/v1/keys/{key}", { path: { key: key.id } }),
  });
}

function Reach({ value: { readOnly, sandbox } }: { value: Key }): VNode {
  return (
    <>
      {readOnly ? "Read-only" : "Full"}
      {sandbox && [", only ", <SandboxLink id={sandbox} />]}
    </>
  );
}

export function KeysPage(): VNode {
  const { canChange, isAdmin, keyId } = useAccess();
  const listing = usePolled((signal) => call("get", "/v1/keys", { signal }), []);
  const create = (
    <button class="primary" onClick={() => openDialog(<NewKeyDialog />)}>
      New key
    </button>
  );
  const empty = (
    <Empty title="No keys">
      Choose New key to give an application or a person a tenant of their own.
    </Empty>
  );
  return (
    <Page title="Keys" summary="Each acts for one tenant." actions={canChange && create}>
      <Loaded what="the keys" resource={listing}>
        {({ keys }) => (
          <Table
            label="Keys"
            rows={keys.toReversed()}
            rowKey={(row) => row.id}
            empty={empty}
            columns={[
              {
                title: "Key",
                kind: "text",
                cell: ({ id }) => (
                  <div class="row">
                    <a href={href("events", { key: id })} title="What it has done">
                      <code class="id">{id}</code>
                    </a>
                    {id === keyId && <Badge tone="good">this session</Badge>}
                  </div>
                ),
              },
              isAdmin && { title: "Tenant", cell: (row) => <Name>{row.owner}</Name> },
              { title: "Access", cell: (row) => <Reach value={row} /> },
              keys.some((row) => row.madeBy) && {
                title: "Made by",
                cell: (row) => row.madeBy && <code>{row.madeBy}</code>,
              },
              { title: "Created", cell: (row) => <Time value={row.createdAt} /> },
              {
                title: "Expires",
                cell: (row) => (row.expiresAt ? <Time value={row.expiresAt} /> : "never"),
              },
              canChange && {
                title: "Actions",
                kind: "actions",
                cell: (row) =>
                  (isAdmin || row.madeBy) && (
                    <button onClick={() => confirmRevoke(row, row.id === keyId)}>Revoke</button>
                  ),
              },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
