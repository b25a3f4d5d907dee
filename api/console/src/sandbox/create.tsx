import type { ComponentChildren, VNode } from "preact";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { nameOf } from "../format.ts";
import { useOnce, usePolled } from "../resource.ts";
import { go, href } from "../route.ts";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { type FormValues, LinesField, NumberField, TextField } from "../ui/fields.tsx";
import { SandboxLink, Name } from "../ui/text.tsx";
import { toast } from "../ui/toasts.tsx";
import { NetworkFields, networkOf } from "./network.tsx";

type Request = Schemas["CreateSandbox"];

async function create(json: Request, closed: AbortSignal): Promise<void> {
  const { id, name } = await call("post", "/v1/sandboxes", { json });
  if (closed.aborted) toast(["Created ", <SandboxLink id={id} name={name} />, "."]);
  else go(href(`sandboxes/${id}`));
}

function mountOf(line: string): NonNullable<Request["volumes"]>[number] {
  const [, volume, path, readOnly] = /^(.+?):(\/.*?)(:ro)?$/.exec(line) ?? [];
  if (!volume || !path) throw new Error(`Write “${line}” as NAME:/PATH or NAME:/PATH:ro.`);
  return { volume, path, readOnly: Boolean(readOnly) };
}

function requestOf(values: FormValues): Request {
  return {
    name: values.text("name"),
    image: values.text("image"),
    cpus: values.number("cpus"),
    memory: values.text("memory"),
    disk: values.text("disk"),
    idlePauseSeconds: values.number("idle"),
    labels: values.pairs("labels"),
    env: values.pairs("env"),
    volumes: values.lines("volumes").map(mountOf),
    network: networkOf(values),
  };
}

function Progress(): VNode {
  const info = usePolled((signal) => call("get", "/v1/info", { signal }), [], 1);
  const step = info.data?.preparing[0]?.step;
  return (
    <>
      {step ? `The first sandbox of a size needs a template: ${step}.` : "Starting it."} If you
      close this, it goes on.
    </>
  );
}

function CreateDialog({ image }: { image?: string }): VNode {
  const images = useOnce((signal) => call("get", "/v1/images", { signal }), []);
  return (
    <FormDialog
      title="New sandbox"
      verb="Create"
      progress={<Progress />}
      submit={(values, closed) => create(requestOf(values), closed)}
    >
      <TextField label="Name" name="name" hint="With a name, it is kept until you stop it." />
      <TextField
        label="Image"
        name="image"
        initial={image}
        placeholder="default"
        choices={images.data?.images.map(({ name }) => name)}
        hint="One of yours, or a registry's, such as python:3.13."
      />
      <div class="fields">
        <NumberField label="vCPUs" name="cpus" min={1} max={16} placeholder="2" />
        <TextField label="Memory" name="memory" placeholder="4GiB" />
        <TextField label="Disk" name="disk" placeholder="10GiB" />
      </div>
      <details>
        <summary>More settings</summary>
        <div class="stack">
          <NumberField
            label="Pause when idle for"
            name="idle"
            min={0}
            placeholder="60"
            hint="Seconds. 0 is never."
          />
          <div class="fields">
            <LinesField label="Labels" name="labels" hint="KEY=VALUE, one a line." />
            <LinesField label="Environment" name="env" hint="KEY=VALUE, one a line." />
          </div>
          <LinesField label="Volumes" name="volumes" hint="NAME:/PATH or NAME:/PATH:ro." />
          <NetworkFields />
        </div>
      </details>
    </FormDialog>
  );
}

export function NewSandboxButton(props: {
  image?: string;
  class?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <button class={props.class} onClick={() => openDialog(<CreateDialog image={props.image} />)}>
      {props.children}
    </button>
  );
}

export function FromSnapshotDialog({ snapshot }: { snapshot: Schemas["Snapshot"] }): VNode {
  return (
    <FormDialog
      title={["New sandbox from ", <Name>{nameOf(snapshot)}</Name>]}
      verb="Create"
      submit={(values, closed) =>
        create({ name: values.text("name"), snapshot: snapshot.id }, closed)
      }
    >
      <TextField label="Name" name="name" hint="With a name, it is kept until you stop it." />
    </FormDialog>
  );
}
