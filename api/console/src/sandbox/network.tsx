import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { size } from "../format.ts";
import { useOnce } from "../resource.ts";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { ChoiceField, type FormValues, LinesField } from "../ui/fields.tsx";
import { Toolbar } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Code, Facts } from "../ui/text.tsx";

type Mode = Schemas["NetworkMode"];

const MODES: Record<Mode, string> = {
  public: "The public internet",
  "allow-list": "Only what is allowed",
  none: "Nothing",
};

export function NetworkFields({ network }: { network?: Schemas["Network"] }): VNode {
  const hint = "One a line, as in *.example.com:443.";
  return (
    <>
      <ChoiceField
        label="It can reach"
        name="mode"
        choices={Object.entries(MODES)}
        initial={network?.mode}
      />
      <div class="fields">
        <LinesField label="Allow" name="allow" initial={network?.allow.join("\n")} hint={hint} />
        <LinesField label="Deny" name="deny" initial={network?.deny.join("\n")} hint="These win." />
      </div>
    </>
  );
}

/** What NetworkFields hold. */
export function networkOf(values: FormValues): Schemas["NetworkSettings"] {
  return {
    mode: values.text("mode") as Mode,
    allow: values.lines("allow"),
    deny: values.lines("deny"),
  };
}

function listed(items: string[]): VNode | false {
  return (
    items.length > 0 && (
      <span class="details">
        {items.map((item) => (
          <Code key={item}>{item}</Code>
        ))}
      </span>
    )
  );
}

export function NetworkPolicy({ id }: { id: string }): VNode {
  const { canChange, onlySandbox } = useAccess();
  const network = useOnce(
    (signal) => call("get", "/v1/sandboxes/{id}/network", { path: { id }, signal }),
    [id],
  );
  async function save(values: FormValues): Promise<void> {
    await call("patch", "/v1/sandboxes/{id}/network", { path: { id }, json: networkOf(values) });
    network.reload();
  }
  const edit = (): void =>
    openDialog(
      <FormDialog title="Network policy" verb="Save" submit={save}>
        <p>Open connections that are no longer allowed are reset.</p>
        <NetworkFields network={network.data} />
      </FormDialog>,
    );
  const canEdit = canChange && !onlySandbox && network.data;
  return (
    <section class="card padded">
      <Toolbar actions={canEdit && <button onClick={edit}>Edit</button>}>
        <h2>Network policy</h2>
      </Toolbar>
      <Loaded what="the policy" resource={network}>
        {({ mode, allow, deny, secrets, bytesSent, bytesReceived }) => (
          <Facts
            facts={{
              "It can reach": MODES[mode],
              Allow: listed(allow),
              Deny: listed(deny),
              Secrets: listed(secrets),
              Traffic: `${size(bytesSent)} sent, ${size(bytesReceived)} received`,
            }}
          />
        )}
      </Loaded>
    </section>
  );
}
