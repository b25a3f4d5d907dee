import { type ClientOptions, findAddress } from "./address.ts";
import { readEvents } from "./events.ts";
import type { components, operations } from "./openapi.ts";
import {
  EventFollower,
  type FollowEventsOptions,
  listEvents,
  type ListEventsOptions,
} from "./record.ts";
import { type Call, Transport } from "./transport.ts";
import type {
  FleetStats,
  ImageInfo,
  KeyInfo,
  KeyOptions,
  NewKey,
  PrunedImages,
  PullOptions,
  Quota,
  QuotaLimits,
  RecordedEvent,
  SandboxInfo,
  SecretInfo,
  Size,
  SnapshotInfo,
  ToolDefinition,
  ToolSet,
  UsageReport,
  VolumeInfo,
} from "./types.ts";

type ImageEvent = components["schemas"]["ImageEvent"];
type Page = operations["listSandboxes"]["responses"][200]["content"]["application/json"];

type Tools = Record<"tools" | "moreTools", ToolDefinition[]>;

/** A client of one service, for the calls that are not about a single sandbox. */
export class Hutch {
  /** @internal */
  readonly transport: Transport;
  #tools?: Tools;

  constructor(options: ClientOptions = {}) {
    this.transport = new Transport(findAddress(options));
  }

  /** The sandboxes that have all of the labels, oldest first. */
  async listSandboxes(
    filter: {
      labels?: Record<string, string>;
      state?: "running" | "paused" | "crashed";
      owner?: string;
    } = {},
  ): Promise<SandboxInfo[]> {
    const label = Object.entries(filter.labels ?? {}).map(([key, value]) => `${key}=${value}`);
    const found: SandboxInfo[] = [];
    let cursor: string | undefined;
    do {
      const query = { label, state: filter.state, owner: filter.owner, cursor, limit: 1000 };
      const page = await this.transport.json<Page>({ method: "GET", path: ["sandboxes"], query });
      found.push(...page.sandboxes);
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
    return found;
  }

  listSnapshots(): Promise<SnapshotInfo[]> {
    return this.#list("snapshots");
  }

  deleteSnapshot(nameOrId: string): Promise<void> {
    return this.transport.json({ method: "DELETE", path: ["snapshots", nameOrId] });
  }

  /** Makes an empty disk that outlives sandboxes. */
  createVolume(name: string, options: { size?: Size } = {}): Promise<VolumeInfo> {
    return this.transport.json({ method: "POST", path: ["volumes"], json: { ...options, name } });
  }

  listVolumes(): Promise<VolumeInfo[]> {
    return this.#list("volumes");
  }

  /** Makes a volume larger, while no running sandbox has it. */
  resizeVolume(nameOrId: string, size: Size): Promise<VolumeInfo> {
    const path = ["volumes", nameOrId];
    return this.transport.json({ method: "PATCH", path, json: { size }, repeatable: true });
  }

  deleteVolume(nameOrId: string): Promise<void> {
    return this.transport.json({ method: "DELETE", path: ["volumes", nameOrId] });
  }

  /** Fetches an image from its registry. */
  async pullImage(reference: string, options: PullOptions = {}): Promise<ImageInfo> {
    const { onProgress, signal, ...access } = options;
    const json = { ...access, reference };
    const call: Call = { method: "POST", path: ["image-pulls"], json, signal, repeatable: true };
    const events = readEvents<ImageEvent>(await this.transport.stream(call), "the pull");
    try {
      for (;;) {
        const { value: event } = await events.next();
        if (event.type === "done") return event.image;
        if (event.type === "progress") onProgress?.(event.bytes, event.totalBytes);
      }
    } finally {
      await events.return(undefined as never);
    }
  }

  listImages(): Promise<ImageInfo[]> {
    return this.#list("images");
  }

  deleteImage(name: string): Promise<void> {
    return this.transport.json({ method: "DELETE", path: ["images", name] });
  }

  /** Frees the layers that nothing uses. `all` first deletes the images of no sandbox. */
  pruneImages(options: { all?: boolean } = {}): Promise<PrunedImages> {
    const path = ["image-prunes"];
    return this.transport.json({ method: "POST", path, json: options, repeatable: true });
  }

  /** Stores or rotates a secret. Only requests to `hosts` get its value, outside the guest. */
  setSecret(key: string, value: string, options: { hosts?: string[] } = {}): Promise<SecretInfo> {
    const json = { ...options, value };
    return this.transport.json({ method: "PUT", path: ["secrets", key], json, repeatable: true });
  }

  listSecrets(): Promise<SecretInfo[]> {
    return this.#list("secrets");
  }

  deleteSecret(key: string): Promise<void> {
    return this.transport.json({ method: "DELETE", path: ["secrets", key] });
  }

  /** What was used, and its price. */
  usage(filter: { sandbox?: string; owner?: string; since?: Date } = {}): Promise<UsageReport> {
    const query = { ...filter, since: filter.since?.toISOString() };
    return this.transport.json({ method: "GET", path: ["usage"], query });
  }

  /** What running sandboxes use now, as the host measures it. It wakes none. */
  stats(
    query: { sandbox?: string; owner?: string; limit?: number; history?: boolean } = {},
  ): Promise<FleetStats> {
    return this.transport.json({ method: "GET", path: ["stats"], query });
  }

  /** The record of what happened, oldest first: all that matches, or the `last` so many. */
  listEvents(options: ListEventsOptions = {}): Promise<RecordedEvent[]> {
    return listEvents(this.transport, options);
  }

  /** The events after the one whose id is `cursor`, or from `since`, or else from now on. */
  followEvents(options: FollowEventsOptions = {}): Promise<EventFollower> {
    return EventFollower.start(this.transport, options);
  }

  /** A tenant can make only keys of its own that are read-only or for one sandbox. */
  createKey(options: KeyOptions): Promise<NewKey> {
    return this.transport.json({ method: "POST", path: ["keys"], json: options });
  }

  listKeys(): Promise<KeyInfo[]> {
    return this.#list("keys");
  }

  /** Also revokes the keys that it made. */
  revokeKey(id: string): Promise<void> {
    return this.transport.json({ method: "DELETE", path: ["keys", id] });
  }

  /** For the administrator. */
  setQuota(owner: string, limits: QuotaLimits): Promise<Quota> {
    const path = ["quotas", owner];
    return this.transport.json({ method: "PATCH", path, json: limits, repeatable: true });
  }

  /** The caller's limits and what it uses of them. The administrator gets every tenant's. */
  listQuotas(): Promise<Quota[]> {
    return this.#list("quotas");
  }

  /** The four tools for a model, or all, as the service defines them. */
  async tools(set: ToolSet = "default"): Promise<ToolDefinition[]> {
    const { tools, moreTools } = (this.#tools ??= await this.transport.json<Tools>({
      method: "GET",
      path: ["tools"],
    }));
    return set === "all" ? tools.concat(moreTools) : tools;
  }

  async #list<T>(kind: string): Promise<T[]> {
    const reply = await this.transport.json<Record<string, T[]>>({ method: "GET", path: [kind] });
    return reply[kind] ?? [];
  }
}

let shared: Hutch | undefined;

/** The service that the environment names. */
export function defaultClient(): Hutch {
  shared ??= new Hutch();
  return shared;
}
