import type { ComponentChildren, VNode } from "preact";
import type { Sandbox } from "../api/types.ts";
import { relativeTime, visible } from "../format.ts";
import { href } from "../route.ts";

/** Text that a user or a guest chose. It cannot reorder the words around it. */
export function Name({ children }: { children: string }): VNode {
  return <bdi>{visible(children)}</bdi>;
}

export function Code({ children }: { children: string }): VNode {
  return (
    <code>
      <Name>{children}</Name>
    </code>
  );
}

export function Time({ value }: { value: string }): VNode {
  return (
    <time dateTime={value} title={new Date(value).toLocaleString()}>
      {relativeTime(value)}
    </time>
  );
}

export function SandboxLink({ id, name }: { id: string; name?: string | null }): VNode {
  return (
    <a href={href(`sandboxes/${encodeURIComponent(id)}`)}>
      {name ? <Name>{name}</Name> : <code class="id">{id}</code>}
    </a>
  );
}

export type Tone = "good" | "warn" | "bad" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const STATE_TONES = { running: "good", paused: "plain", crashed: "bad", stopped: "plain" } as const;

export function StateBadge({ state }: { state: Sandbox["state"] }): VNode {
  return <Badge tone={STATE_TONES[state]}>{state}</Badge>;
}

/** Each leads to the sandboxes that have it. */
export function Labels({ labels }: { labels: Record<string, string> }): VNode | null {
  const pairs = Object.entries(labels).map((pair) => pair.join("="));
  return pairs.length === 0 ? null : (
    <span class="chips">
      {pairs.map((pair) => (
        <a key={pair} class="chip" title={visible(pair)} href={href("sandboxes", { find: pair })}>
          <Name>{pair}</Name>
        </a>
      ))}
    </span>
  );
}

/** A list of terms. Those with no value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
