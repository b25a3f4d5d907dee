import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { usePolled } from "../resource.ts";
import { ChoiceFilter, TextFilter, useFilter } from "../ui/filters.tsx";
import { Page, Toolbar } from "../ui/page.tsx";
import { PAGE_SIZE, Pager, usePaging } from "../ui/pager.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Badge, Code, Name, SandboxLink, Time, type Tone } from "../ui/text.tsx";

type EventType = Schemas["EventType"];

const TONES: Record<EventType, Tone> = {
  created: "good",
  changed: "plain",
  deleted: "plain",
  ran: "plain",
  wrote: "plain",
  paused: "plain",
  woke: "good",
  crashed: "bad",
  stopped: "plain",
  denied: "warn",
  refused: "warn",
};
const TYPES = Object.keys(TONES) as EventType[];

function Details({ details }: { details: Record<string, string> }): VNode | null {
  const pairs = Object.entries(details);
  return pairs.length === 0 ? null : (
    <span class="details">
      {pairs.map(([name, value]) => (
        <span key={name}>
          <span class="muted">{name}</span> <Code>{value}</Code>
        </span>
      ))}
    </span>
  );
}

function Actor({ event }: { event: Schemas["RecordedEvent"] }): VNode | null {
  return event.by === null ? null : (
    <span title={event.key ? `With the key ${event.key}` : undefined}>
      <Name>{event.by}</Name>
    </span>
  );
}

/** The events of one sandbox, or else of all that the key can see. */
export function EventList({ sandboxId }: { sandboxId?: string }): VNode {
  const showsTenants = useAccess().isAdmin && !sandboxId;
  const [typeName, owner, key] = [useFilter("type"), useFilter("owner"), useFilter("key")];
  const named = useFilter("sandbox");
  const type = TYPES.filter((each) => each === typeName);
  const filters = { sandbox: sandboxId ?? named, type, owner, key };
  const paging = usePaging(JSON.stringify(filters));
  const query = { ...filters, cursor: paging.cursor, limit: PAGE_SIZE, order: "newest" as const };
  const page = usePolled(
    (signal) => call("get", "/v1/events", { query, signal }),
    [JSON.stringify(query)],
    2,
  );
  const empty =
    typeName || owner || key || named ? (
      <Empty title="No event matches">Loosen the filters above.</Empty>
    ) : (
      <Empty title="No events here">
        Run a command or create a sandbox, and its event will appear at once.
      </Empty>
    );

  return (
    <>
      <Toolbar>
        <ChoiceFilter name="type" label="Type" all="Any type" choices={TYPES} />
        {!sandboxId && <TextFilter name="sandbox" label="Sandbox" />}
        {showsTenants && <TextFilter name="owner" label="Tenant" />}
        {!sandboxId && <TextFilter name="key" label="Key's id" />}
      </Toolbar>
      <Loaded what="the events" resource={page}>
        {({ events }) => (
          <Table
            label="Events"
            rows={events}
            rowKey={(row) => row.id}
            empty={empty}
            columns={[
              {
                title: "Event",
                cell: (row) => <Badge tone={TONES[row.type] ?? "plain"}>{row.type}</Badge>,
              },
              { title: "When", cell: (row) => <Time value={row.time} /> },
              !sandboxId && {
                title: "Sandbox",
                cell: (row) => row.sandbox && <SandboxLink id={row.sandbox} name={row.name} />,
              },
              showsTenants && { title: "Tenant", cell: (row) => <Name>{row.owner}</Name> },
              { title: "By", cell: (row) => <Actor event={row} /> },
              { title: "Details", kind: "text", cell: (row) => <Details details={row.details} /> },
            ]}
          />
        )}
      </Loaded>
      <Pager paging={paging} next={page.data?.nextCursor ?? null} />
    </>
  );
}

export function EventsPage(): VNode {
  return (
    <Page title="Events" summary="What happened, and who did it. The newest come first.">
      <EventList />
    </Page>
  );
}
