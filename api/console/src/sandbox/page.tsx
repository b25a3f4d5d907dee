import type { VNode } from "preact";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import { hasCode } from "../api/errors.ts";
import type { Sandbox } from "../api/types.ts";
import { nameOf, size } from "../format.ts";
import { EventList } from "../pages/events.tsx";
import { usePolled } from "../resource.ts";
import { href } from "../route.ts";
import { TerminalTab } from "../terminal/tab.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Reason } from "../ui/states.tsx";
import { Name, StateBadge } from "../ui/text.tsx";
import { SandboxActions } from "./actions.tsx";
import { DenialsTab } from "./denials.tsx";
import { FilesTab } from "./files.tsx";
import { type Samples, useSamples } from "./load.ts";
import { LogTab } from "./log.tsx";
import { OverviewTab } from "./overview.tsx";
import { PreviewsTab } from "./previews.tsx";
import { ProcessesTab } from "./processes.tsx";
import { WhileRunning } from "./while-running.tsx";

interface Tab {
  name: string;
  title: string;
  Content: (props: { sandbox: Sandbox; samples: Samples }) => VNode;
  callsGuest?: boolean;
  /** A read-only key cannot use it. */
  changes?: boolean;
}

const OVERVIEW: Tab = { name: "overview", title: "Overview", Content: OverviewTab };
const TABS: Tab[] = [
  OVERVIEW,
  { name: "terminal", title: "Terminal", Content: TerminalTab, callsGuest: true, changes: true },
  { name: "files", title: "Files", Content: FilesTab, callsGuest: true },
  { name: "processes", title: "Processes", Content: ProcessesTab, callsGuest: true },
  { name: "denials", title: "Denials", Content: DenialsTab },
  { name: "previews", title: "Previews", Content: PreviewsTab, changes: true },
  {
    name: "events",
    title: "Events",
    Content: ({ sandbox }) => <EventList sandboxId={sandbox.id} />,
  },
  { name: "log", title: "Log", Content: LogTab },
];

function useTabs(): Tab[] {
  const { canChange } = useAccess();
  return TABS.filter(({ changes }) => canChange || !changes);
}

function Tabs({ sandbox, current }: { sandbox: Sandbox; current: Tab }): VNode {
  return (
    <nav class="tabs" aria-label="Sandbox">
      {useTabs().map(({ name, title }) => (
        <a
          key={name}
          href={href(`sandboxes/${sandbox.id}/${name}`)}
          aria-current={name === current.name && "page"}
        >
          {title}
        </a>
      ))}
    </nav>
  );
}

export function SandboxPage({ id, tab: tabName }: { id: string; tab?: string }): VNode {
  const tab = useTabs().find(({ name }) => name === tabName) ?? OVERVIEW;
  const found = usePolled(
    (signal) => call("get", "/v1/sandboxes/{id}", { path: { id }, signal }),
    [id],
    2,
  );
  const samples = useSamples(id);
  if (hasCode(found.error, "sandbox_not_found")) {
    return (
      <Empty title="There is no such sandbox">
        It was stopped, or is not yours. See{" "}
        <a href={href("events", { sandbox: id })}>its events</a>, or{" "}
        <a href={href("sandboxes")}>the other sandboxes</a>.
      </Empty>
    );
  }
  return (
    <Loaded what="the sandbox" resource={found}>
      {(sandbox) => (
        <Page
          title={nameOf(sandbox)}
          badge={<StateBadge state={sandbox.state} />}
          summary={[
            <Name>{sandbox.image}</Name>,
            ` · ${sandbox.cpus} vCPU · ${size(sandbox.memory)}`,
          ]}
          actions={<SandboxActions sandbox={sandbox} />}
        >
          {sandbox.reason && (
            <div class={sandbox.state === "crashed" ? "notice bad" : "notice warn"}>
              <p>
                <Reason text={sandbox.reason} />
              </p>
            </div>
          )}
          <Tabs sandbox={sandbox} current={tab} />
          {tab.callsGuest ? (
            <WhileRunning key={tab.name} sandbox={sandbox} what={tab.name}>
              <tab.Content sandbox={sandbox} samples={samples} />
            </WhileRunning>
          ) : (
            <tab.Content sandbox={sandbox} samples={samples} />
          )}
        </Page>
      )}
    </Loaded>
  );
}
