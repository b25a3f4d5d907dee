import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Sandbox } from "../api/types.ts";
import { exactSize, nameOf } from "../format.ts";
import { go, href, route } from "../route.ts";
import { confirm, FormDialog, openDialog } from "../ui/dialog.tsx";
import { type FormValues, NumberField, TextField } from "../ui/fields.tsx";
import { Name, SandboxLink } from "../ui/text.tsx";
import { ActionButton, toast } from "../ui/toasts.tsx";

export function wake({ id }: Sandbox): Promise<Sandbox> {
  return call("post", "/v1/sandboxes/{id}/wake", { path: { id } });
}

export function PauseOrWake({ sandbox }: { sandbox: Sandbox }): VNode {
  const pause = (): Promise<Sandbox> =>
    call("post", "/v1/sandboxes/{id}/pause", { path: { id: sandbox.id } });
  return sandbox.state === "running" ? (
    <ActionButton action={pause}>Pause</ActionButton>
  ) : (
    <ActionButton action={() => wake(sandbox)}>Wake</ActionButton>
  );
}

export function confirmStop(sandbox: Sandbox): void {
  confirm({
    verb: "Stop",
    subject: <Name>{nameOf(sandbox)}</Name>,
    consequence:
      "This deletes its files and its processes, and cannot be undone. Its snapshots and volumes stay. To keep it at no cost but storage, pause it instead.",
    action: async () => {
      await call("delete", "/v1/sandboxes/{id}", { path: { id: sandbox.id } });
      if (route.value.segments[1] === sandbox.id) go(href("sandboxes"));
    },
  });
}

function askToFork(sandbox: Sandbox): void {
  async function fork(values: FormValues): Promise<void> {
    const request = { path: { id: sandbox.id }, json: { count: values.number("count") } };
    const { sandboxes } = await call("post", "/v1/sandboxes/{id}/fork", request);
    const [first] = sandboxes;
    const copies = <a href={href("sandboxes")}>{sandboxes.length} copies</a>;
    toast(["Forked into ", sandboxes.length === 1 && first ? <SandboxLink {...first} /> : copies]);
  }
  openDialog(
    <FormDialog title={["Fork ", <Name>{nameOf(sandbox)}</Name>]} verb="Fork" submit={fork}>
      <p>Each copy runs on from this moment, with the same memory, processes and files.</p>
      <NumberField label="Copies" name="count" min={1} max={100} initial={1} required />
    </FormDialog>,
  );
}

function askToSnapshot(sandbox: Sandbox): void {
  async function save(values: FormValues): Promise<void> {
    const request = { path: { id: sandbox.id }, json: { name: values.text("name") } };
    const name = nameOf(await call("post", "/v1/sandboxes/{id}/snapshots", request));
    toast(["Saved ", <Name>{name}</Name>, " in ", <a href={href("snapshots")}>Snapshots</a>]);
  }
  const title = ["Snapshot ", <Name>{nameOf(sandbox)}</Name>];
  openDialog(
    <FormDialog title={title} verb="Save" submit={save}>
      <p>This keeps its memory, processes and disk, without its volumes.</p>
      <TextField label="Name" name="name" placeholder="Optional" />
    </FormDialog>,
  );
}

function askToResize(sandbox: Sandbox): void {
  const resize = (values: FormValues): Promise<Sandbox> =>
    call("post", "/v1/sandboxes/{id}/resize", {
      path: { id: sandbox.id },
      json: {
        cpus: values.number("cpus"),
        memory: values.text("memory"),
        disk: values.text("disk"),
      },
    });
  const title = ["Resize ", <Name>{nameOf(sandbox)}</Name>];
  openDialog(
    <FormDialog title={title} verb="Resize and reboot" submit={resize} progress="Booting it.">
      <p>It boots afresh, so its files stay and its processes end. The disk can only grow.</p>
      <div class="fields">
        <NumberField label="vCPUs" name="cpus" min={1} max={16} initial={sandbox.cpus} />
        <TextField label="Memory" name="memory" initial={exactSize(sandbox.memory)} />
        <TextField label="Disk" name="disk" initial={exactSize(sandbox.disk)} />
      </div>
    </FormDialog>,
  );
}

export function SandboxActions({ sandbox }: { sandbox: Sandbox }): VNode | null {
  const { canChange, onlySandbox } = useAccess();
  return !canChange ? null : (
    <>
      <PauseOrWake sandbox={sandbox} />
      {!onlySandbox && (
        <>
          <button onClick={() => askToFork(sandbox)}>Fork</button>
          <button onClick={() => askToSnapshot(sandbox)}>Snapshot</button>
          <button onClick={() => askToResize(sandbox)}>Resize</button>
        </>
      )}
      <button class="risky" onClick={() => confirmStop(sandbox)}>
        Stop
      </button>
    </>
  );
}
