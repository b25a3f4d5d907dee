import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import { hasCode } from "../api/errors.ts";
import type { Reply, Sandbox, Schemas } from "../api/types.ts";
import { count, percent, size } from "../format.ts";
import { type Resource, usePolled } from "../resource.ts";
import { href } from "../route.ts";
import { confirmStop, PauseOrWake } from "../sandbox/actions.tsx";
import { NewSandboxButton } from "../sandbox/create.tsx";
import { ChoiceFilter, TextFilter, useFilter } from "../ui/filters.tsx";
import { LoadPlots, pointsOf, withSample } from "../ui/load-plots.tsx";
import { Page, Toolbar } from "../ui/page.tsx";
import { PAGE_SIZE, Pager, usePaging } from "../ui/pager.tsx";
import { Plot } from "../ui/plot.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Labels, Name, SandboxLink, StateBadge, Time } from "../ui/text.tsx";

const STATES = ["running", "paused", "crashed"] as const;
// After a longer gap between polls, some samples have been missed.
const MAX_GAP_MS = 12_000;

type Stats = Reply<"get", "/v1/stats"> & { samples: Schemas["Load"][] };
type Listing = Reply<"get", "/v1/sandboxes">;

/** Fetches the last hour once, and then adds each new sample to it. */
function useStats(owner: string): Resource<Stats> {
  const kept = useMemo(() => ({ samples: [] as Schemas["Load"][], at: 0 }), [owner]);
  return usePolled(
    async (signal) => {
      const query = { owner, limit: 1000, history: Date.now() - kept.at > MAX_GAP_MS };
      const stats = await call("get", "/v1/stats", { query, signal });
      kept.samples = withSample(stats.history ?? kept.samples, stats.now);
      kept.at = Date.now();
      return { ...stats, samples: kept.samples };
    },
    [owner],
  );
}

async function lookUp(id: string, signal: AbortSignal): Promise<Listing> {
  try {
    const sandbox = await call("get", "/v1/sandboxes/{id}", { path: { id }, signal });
    return { sandboxes: [sandbox], nextCursor: null };
  } catch (error) {
    if (hasCode(error, "sandbox_not_found")) return { sandboxes: [], nextCursor: null };
    throw error;
  }
}

function NoSandboxes({ isFiltered }: { isFiltered: boolean }): VNode {
  const { canChange, isAdmin } = useAccess();
  return isFiltered ? (
    <Empty title="No sandbox matches">
      Give a whole name, an id, or a label as KEY=VALUE.{" "}
      {isAdmin && "Another tenant's sandbox is found by its id or a label. "}
      Or <a href={href("sandboxes")}>clear the filters</a>.
    </Empty>
  ) : (
    <Empty title="No sandboxes here">
      {canChange ? "Choose New sandbox, or run " : "With a key that is not read-only, run "}
      <code>hutch create</code>. It will appear at once.
    </Empty>
  );
}

function SandboxTable(props: { rows: Sandbox[]; stats?: Stats; empty: VNode }): VNode {
  const { isAdmin, canChange } = useAccess();
  const loads = new Map(props.stats?.busiest.map((load) => [load.id, load]));
  const loadOf = ({ id, state }: Sandbox): Schemas["SandboxLoad"] | undefined =>
    state === "running" ? loads.get(id) : undefined;
  return (
    <Table
      label="Sandboxes"
      rows={props.rows}
      rowKey={(row) => row.id}
      empty={props.empty}
      columns={[
        {
          title: "Sandbox",
          kind: "text",
          cell: (row) => (
            <div class="row">
              <SandboxLink id={row.id} name={row.name} />
              <Labels labels={row.labels} />
            </div>
          ),
        },
        { title: "State", cell: (row) => <StateBadge state={row.state} /> },
        isAdmin && { title: "Tenant", cell: (row) => <Name>{row.owner}</Name> },
        { title: "Image", cell: (row) => <Name>{row.image}</Name> },
        { title: "Size", cell: (row) => `${row.cpus} vCPU · ${size(row.memory)}` },
        {
          title: "CPU",
          kind: "number",
          cell: (row) => loadOf(row) && percent(loadOf(row)?.cpuPercent ?? 0),
        },
        {
          title: "Memory",
          kind: "number",
          cell: (row) => loadOf(row) && size(loadOf(row)?.memoryUsed ?? 0),
        },
        { title: "Created", cell: (row) => <Time value={row.createdAt} /> },
        canChange && {
          title: "Actions",
          kind: "actions",
          cell: (row) => (
            <>
              <PauseOrWake sandbox={row} />
              <button onClick={() => confirmStop(row)}>Stop</button>
            </>
          ),
        },
      ]}
    />
  );
}

export function FleetPage(): VNode {
  const { isAdmin, canChange } = useAccess();
  const [find, owner, stateName] = [useFilter("find"), useFilter("owner"), useFilter("state")];
  const state = STATES.find((each) => each === stateName);
  const filter = JSON.stringify([find, owner, state]);
  const paging = usePaging(filter);
  const isLookUp = find !== "" && !find.includes("=");
  const stats = useStats(owner);
  const listing = usePolled(
    (signal) => {
      if (isLookUp) return lookUp(find, signal);
      const query = { label: [find], state, owner, cursor: paging.cursor, limit: PAGE_SIZE };
      return call("get", "/v1/sandboxes", { query: { ...query, order: "newest" }, signal });
    },
    [filter, paging.cursor],
    // The service slows down a client whose calls keep failing, as those for a wrong name would.
    isLookUp ? 0 : 2,
  );

  return (
    <Page
      title="Sandboxes"
      summary={isAdmin ? "Every tenant's, the newest first." : "Yours, the newest first."}
      actions={canChange && <NewSandboxButton class="primary">New sandbox</NewSandboxButton>}
    >
      <Loaded what="the plots" resource={stats}>
        {({ samples, sandboxes }) => (
          <div class="plots">
            <Plot
              title="Running"
              series="count"
              points={pointsOf(samples, "running")}
              format={count}
              note={`of ${count(sandboxes)}`}
              leastTop={2}
            />
            <LoadPlots samples={samples} />
          </div>
        )}
      </Loaded>
      <Toolbar>
        <TextFilter name="find" label="Find by name, id or label=value" class="long" />
        <ChoiceFilter name="state" label="State" all="Any state" choices={STATES} />
        {isAdmin && <TextFilter name="owner" label="Tenant" />}
      </Toolbar>
      <Loaded what="the sandboxes" resource={listing}>
        {({ sandboxes }) => (
          <SandboxTable
            rows={sandboxes}
            stats={stats.data}
            empty={<NoSandboxes isFiltered={Boolean(find || owner || state)} />}
          />
        )}
      </Loaded>
      <Pager paging={paging} next={listing.data?.nextCursor ?? null} />
    </Page>
  );
}
