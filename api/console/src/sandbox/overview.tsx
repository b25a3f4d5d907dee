import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Sandbox } from "../api/types.ts";
import { dollars, duration, nameOf, size } from "../format.ts";
import { usePolled } from "../resource.ts";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { type FormValues, LinesField, NumberField } from "../ui/fields.tsx";
import { LoadPlots } from "../ui/load-plots.tsx";
import { Toolbar } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Code, Facts, Labels, Name, SandboxLink, Time } from "../ui/text.tsx";
import type { Samples } from "./load.ts";

const PAUSE_REASONS = {
  idle: "It was idle",
  requested: "Someone asked",
  lease_ended: "Its lease ended",
  spending_cap: "It reached its spending cap. Raise that in Settings",
  quota: "Its tenant reached a quota. See Quotas",
  shutdown: "The service shut down",
  host_memory: "The host was short of memory. It will wake by itself",
};

function askForSettings(sandbox: Sandbox): void {
  const labelLines = Object.entries(sandbox.labels).map((pair) => pair.join("="));
  function save(values: FormValues): Promise<Sandbox> {
    // Lines cannot hold every label, so labels that were not edited are not sent.
    const lines = new Set(values.lines("labels"));
    const isEdited = labelLines.join("\n").split("\n").join() !== [...lines].join();
    const labels = isEdited ? values.pairs("labels") : undefined;
    const keepDays = values.number("keep") ?? null;
    return call("patch", "/v1/sandboxes/{id}", {
      path: { id: sandbox.id },
      json: {
        labels,
        removeLabels:
          labels && Object.keys(sandbox.labels).filter((key) => !Object.hasOwn(labels, key)),
        idlePauseSeconds: values.number("idle"),
        keepDays: keepDays === sandbox.keepDays ? undefined : (keepDays ?? "none"),
        spendingCap: values.number("cap") ?? "none",
      },
    });
  }
  const title = ["Settings of ", <Name>{nameOf(sandbox)}</Name>];
  openDialog(
    <FormDialog title={title} verb="Save" submit={save}>
      <NumberField
        label="Pause when idle for"
        name="idle"
        min={0}
        initial={sandbox.idlePauseSeconds}
        hint="Seconds. 0 is never."
        required
      />
      <NumberField
        label="Once paused, keep for"
        name="keep"
        min={1}
        max={365}
        initial={sandbox.keepDays}
        hint="Days, after which it is deleted. Empty is until it is stopped."
      />
      <NumberField
        label="Spending cap"
        name="cap"
        min={0}
        step="any"
        initial={sandbox.spendingCap}
        hint="Dollars, at which it pauses. Empty is no cap."
      />
      <LinesField
        label="Labels"
        name="labels"
        initial={labelLines.join("\n")}
        hint="KEY=VALUE, one a line."
      />
    </FormDialog>,
  );
}

function Description({ sandbox }: { sandbox: Sandbox }): VNode {
  const { idlePauseSeconds, spendingCap, volumes } = sandbox;
  const mounts = volumes.map(({ name, path, readOnly }) => (
    <div key={path}>
      <Name>{name}</Name> at <Code>{path}</Code> {readOnly && "(read-only)"}
    </div>
  ));
  return (
    <Facts
      facts={{
        Id: <code>{sandbox.id}</code>,
        Tenant: <Name>{sandbox.owner}</Name>,
        Created: <Time value={sandbox.createdAt} />,
        "Paused because": sandbox.pauseReason && PAUSE_REASONS[sandbox.pauseReason],
        "Forked from": sandbox.forkedFrom && <SandboxLink id={sandbox.forkedFrom} />,
        Disk: `${size(sandbox.disk)}, with ${size(sandbox.storedBytes)} stored`,
        "Pauses when idle": idlePauseSeconds ? `after ${duration(idlePauseSeconds)}` : "never",
        "Lease ends": sandbox.lease && <Time value={sandbox.lease.endsAt} />,
        "Will be deleted": sandbox.keptUntil && <Time value={sandbox.keptUntil} />,
        "Spending cap": spendingCap !== null && dollars(spendingCap),
        Node: sandbox.node && <Name>{sandbox.node}</Name>,
        "Last loss": sandbox.lastLoss && <Name>{sandbox.lastLoss}</Name>,
        Volumes: mounts.length > 0 && mounts,
        Labels: Object.keys(sandbox.labels).length > 0 && <Labels labels={sandbox.labels} />,
      }}
    />
  );
}

function Usage({ id }: { id: string }): VNode {
  const usage = usePolled(
    (signal) => call("get", "/v1/usage", { query: { sandbox: id }, signal }),
    [id],
  );
  return (
    <section class="card padded">
      <Toolbar>
        <h2>Usage so far</h2>
      </Toolbar>
      <Loaded what="the usage" resource={usage}>
        {({ total }) => (
          <Facts
            facts={{
              Cost: dollars(total.cost.total),
              "Has run for": duration(total.runningSeconds),
              "CPU time": duration(total.cpuSeconds),
              Sent: size(total.bytesSent),
              Received: size(total.bytesReceived),
            }}
          />
        )}
      </Loaded>
    </section>
  );
}

export function OverviewTab({ sandbox, samples }: { sandbox: Sandbox; samples: Samples }): VNode {
  const { canChange, onlySandbox } = useAccess();
  const edit = <button onClick={() => askForSettings(sandbox)}>Settings</button>;
  return (
    <>
      <Loaded what="the plots" resource={samples}>
        {(data) => (
          <div class="plots">
            <LoadPlots samples={data} />
          </div>
        )}
      </Loaded>
      <div class="columns">
        <section class="card padded">
          <Toolbar actions={canChange && !onlySandbox && edit}>
            <h2>Details</h2>
          </Toolbar>
          <Description sandbox={sandbox} />
        </section>
        {!onlySandbox && <Usage id={sandbox.id} />}
      </div>
    </>
  );
}
