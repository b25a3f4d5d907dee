import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useAccess } from "./access.ts";
import { call } from "./api/client.ts";
import { endSession } from "./api/session.ts";
import type { Info } from "./api/types.ts";
import { EventsPage } from "./pages/events.tsx";
import { FleetPage } from "./pages/fleet.tsx";
import { ImagesPage } from "./pages/images.tsx";
import { KeysPage } from "./pages/keys.tsx";
import { QuotasPage } from "./pages/quotas.tsx";
import { SnapshotsPage } from "./pages/snapshots.tsx";
import { VolumesPage } from "./pages/volumes.tsx";
import { href, route } from "./route.ts";
import { SandboxPage } from "./sandbox/page.tsx";
import { useStore } from "./store.ts";
import { Icon } from "./ui/icon.tsx";
import { Empty } from "./ui/states.tsx";
import { Name } from "./ui/text.tsx";
import { ActionButton } from "./ui/toasts.tsx";

const PAGES = [
  { name: "sandboxes", title: "Sandboxes", Content: FleetPage },
  { name: "images", title: "Images", Content: ImagesPage },
  { name: "snapshots", title: "Snapshots", Content: SnapshotsPage },
  { name: "volumes", title: "Volumes", Content: VolumesPage },
  { name: "events", title: "Events", Content: EventsPage },
  { name: "keys", title: "Keys", Content: KeysPage },
  { name: "quotas", title: "Quotas", Content: QuotasPage },
] as const;

function Content({ name, id, tab }: { name: string; id?: string; tab?: string }): VNode {
  if (name === "sandboxes" && id) return <SandboxPage key={id} id={id} tab={tab} />;
  const page = PAGES.find((each) => each.name === name);
  if (page) return <page.Content />;
  return (
    <Empty title="There is no such page">
      Check the address, or go to <a href={href("sandboxes")}>the sandboxes</a>.
    </Empty>
  );
}

/** The tab forgets its token even if the service cannot be told. */
function signOut(): Promise<void> {
  return call("delete", "/v1/console/session").then(
    () => endSession(),
    () =>
      endSession("This tab is signed out, but the service could not be told to end the session."),
  );
}

export function Layout({ info }: { info: Info }): VNode {
  const { tenant, canChange, onlySandbox } = useAccess();
  const [first, second, tab] = useStore(route).segments;
  const [name, id] = onlySandbox ? ["sandboxes", onlySandbox] : [first || "sandboxes", second];
  const main = useRef<HTMLElement>(null);
  useEffect(() => scrollTo(0, 0), [name, id]);

  return (
    <div class="layout">
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <aside>
        <a class="brand" href={href("sandboxes")}>
          <img src="icon.svg" alt="" /> Hutch
        </a>
        <nav aria-label="Main">
          {PAGES.slice(0, onlySandbox ? 1 : undefined).map((page) => (
            <a key={page.name} href={href(page.name)} aria-current={page.name === name && "page"}>
              <Icon name={page.name} />
              {page.title}
            </a>
          ))}
        </nav>
        <div class="account">
          <p>
            <strong>
              <Name>{tenant}</Name>
            </strong>
            <small>
              {[!canChange && "read-only", onlySandbox && "one sandbox"].filter(Boolean).join(", ")}
            </small>
          </p>
          <ActionButton class="quiet" action={signOut}>
            Sign out
          </ActionButton>
        </div>
        <small class="about">
          {info.version} {info.host === "emulated" && "· emulated "}·{" "}
          <a href="licenses.txt" target="_blank">
            Licences
          </a>
        </small>
      </aside>
      <main ref={main} tabIndex={-1}>
        <Content name={name} id={id} tab={tab} />
      </main>
    </div>
  );
}
