import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { count, dollars, exactSize, size } from "../format.ts";
import { usePolled } from "../resource.ts";
import { href } from "../route.ts";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { type FormValues, NumberField, TextField } from "../ui/fields.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Name } from "../ui/text.tsx";

type Quota = Schemas["Quota"];

function amountColumn(
  title: string,
  amount: keyof Schemas["Amounts"],
  format: (value: number) => string,
): Column<Quota> {
  function cell(quota: Quota): VNode {
    const [used, limit] = [quota.used[amount] ?? 0, quota.limits[amount]];
    if (limit === null) return <span>{format(used)}</span>;
    const share = limit === 0 ? 1 : used / limit;
    return (
      <span class="amount">
        {format(used)} <span class="muted">of {format(limit)}</span>
        <meter aria-label={title} value={share} low={0.8} high={0.99} optimum={0} />
      </span>
    );
  }
  return { title, cell };
}

function askForLimits({ owner, limits }: Quota): void {
  const save = (values: FormValues): Promise<Quota> =>
    call("patch", "/v1/quotas/{owner}", {
      path: { owner },
      json: {
        sandboxes: values.number("sandboxes") ?? "none",
        cpus: values.number("cpus") ?? "none",
        memory: values.text("memory") ?? "none",
        storedBytes: values.text("stored") ?? "none",
        monthlySpending: values.number("spending") ?? "none",
      },
    });
  const [memory, stored] = [limits.memory, limits.storedBytes].map((bytes) =>
    bytes === null ? "" : exactSize(bytes),
  );
  openDialog(
    <FormDialog title={["Limits of ", <Name>{owner}</Name>]} verb="Save" submit={save}>
      <p>An empty field is no limit. Write a size with its unit, as in 16GiB.</p>
      <div class="fields">
        <NumberField label="Sandboxes" name="sandboxes" min={0} initial={limits.sandboxes} />
        <NumberField label="Running vCPUs" name="cpus" min={0} initial={limits.cpus} />
      </div>
      <div class="fields">
        <TextField label="Running memory" name="memory" initial={memory} />
        <TextField label="Storage" name="stored" initial={stored} />
      </div>
      <NumberField
        label="Dollars a month"
        name="spending"
        min={0}
        step="any"
        initial={limits.monthlySpending}
      />
    </FormDialog>,
  );
}

export function QuotasPage(): VNode {
  const { canChange, isAdmin } = useAccess();
  const listing = usePolled((signal) => call("get", "/v1/quotas", { signal }), []);
  const summary = isAdmin
    ? "What each tenant uses, and its limits."
    : "What you use, and your limits. The administrator can change them.";
  const empty = (
    <Empty title="No tenants">
      Make <a href={href("keys")}>a key</a> for a tenant, and then set its limits here.
    </Empty>
  );
  return (
    <Page title="Quotas" summary={summary}>
      <Loaded what="the quotas" resource={listing}>
        {({ quotas }) => (
          <Table
            label="Quotas"
            rows={quotas}
            rowKey={(row) => row.owner}
            empty={empty}
            columns={[
              { title: "Tenant", kind: "text", cell: (row) => <Name>{row.owner}</Name> },
              amountColumn("Sandboxes", "sandboxes", count),
              amountColumn("Running vCPUs", "cpus", count),
              amountColumn("Running memory", "memory", size),
              amountColumn("Storage", "storedBytes", size),
              amountColumn("This month", "monthlySpending", dollars),
              isAdmin &&
                canChange && {
                  title: "Actions",
                  kind: "actions",
                  cell: (row) => <button onClick={() => askForLimits(row)}>Set limits</button>,
                },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
