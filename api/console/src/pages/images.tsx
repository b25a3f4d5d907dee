import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAccess } from "../access.ts";
import { call, stream } from "../api/client.ts";
import { size } from "../format.ts";
import { usePolled } from "../resource.ts";
import { NewSandboxButton } from "../sandbox/create.tsx";
import { confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { type FormValues, TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Name, Time } from "../ui/text.tsx";
import { toast } from "../ui/toasts.tsx";

function PullDialog(): VNode {
  const [progress, setProgress] = useState("");

  async function pull(values: FormValues, signal: AbortSignal): Promise<void> {
    const reference = values.text("reference") ?? "";
    const json = { reference, username: values.text("user"), password: values.text("password") };
    setProgress("Asking the registry. Closing this cancels the pull.");
    for await (const event of stream("post", "/v1/image-pulls", { json, signal })) {
      if (event.type === "done") return toast(["Pulled ", <Name>{event.image.name}</Name>, "."]);
      if (event.type === "progress") {
        setProgress(`${size(event.bytes)} of ${size(event.totalBytes)}. Closing this cancels it.`);
      }
    }
    throw new Error("The connection broke. Pull again: the layers that are done were kept.");
  }

  return (
    <FormDialog title="Pull an image" verb="Pull" submit={pull} progress={progress}>
      <TextField label="Reference" name="reference" placeholder="python:3.13" required />
      <div class="fields">
        <TextField label="User" name="user" hint="Only if the registry needs a login." />
        <TextField label="Password" name="password" isSecret />
      </div>
    </FormDialog>
  );
}

function confirmDelete(image: string): void {
  confirm({
    verb: "Delete",
    subject: <Name>{image}</Name>,
    consequence: "No new sandbox can be made from it, until it is pulled, built or imported again.",
    action: () => call("delete", "/v1/images/{image}", { path: { image } }),
  });
}

function confirmPrune(): void {
  confirm({
    verb: "Prune",
    subject: "unused layers",
    consequence: "This deletes your build cache, and the layers that nothing uses. Images stay.",
    action: async () => {
      const { freedBytes } = await call("post", "/v1/image-prunes", { json: {} });
      toast(`Freed ${size(freedBytes)}.`);
    },
  });
}

export function ImagesPage(): VNode {
  const { canChange, isAdmin } = useAccess();
  const listing = usePolled((signal) => call("get", "/v1/images", { signal }), []);
  const actions = (
    <>
      <button onClick={confirmPrune}>Prune</button>
      <button class="primary" onClick={() => openDialog(<PullDialog />)}>
        Pull an image
      </button>
    </>
  );
  return (
    <Page
      title="Images"
      summary={["What sandboxes start from. To make your own, see ", <code>hutch image</code>, "."]}
      actions={canChange && actions}
    >
      <Loaded what="the images" resource={listing}>
        {({ images }) => (
          <Table
            label="Images"
            rows={images}
            rowKey={(row) => row.name}
            empty={<Empty title="No images">Pull one from a registry, such as python:3.13.</Empty>}
            columns={[
              { title: "Image", kind: "text", cell: (row) => <Name>{row.name}</Name> },
              { title: "Origin", cell: (row) => row.origin },
              images.some((row) => row.digest) && {
                title: "Digest",
                cell: ({ digest }) => digest && <code title={digest}>{digest.slice(0, 19)}</code>,
              },
              images.some((row) => row.size !== null) && {
                title: "Size",
                kind: "number",
                cell: (row) => row.size !== null && size(row.size),
              },
              images.some((row) => row.createdAt) && {
                title: "Added",
                cell: (row) => row.createdAt && <Time value={row.createdAt} />,
              },
              canChange && {
                title: "Actions",
                kind: "actions",
                cell: ({ name, origin }) => (
                  <>
                    <NewSandboxButton image={name}>New sandbox</NewSandboxButton>
                    {(isAdmin || origin !== "file") && (
                      <button onClick={() => confirmDelete(name)}>Delete</button>
                    )}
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
