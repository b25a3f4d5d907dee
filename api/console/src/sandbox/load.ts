import { useRef } from "preact/hooks";
import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";
import { type Resource, usePolled } from "../resource.ts";
import { withSample } from "../ui/load-plots.tsx";

export type Samples = Resource<Schemas["Load"][]>;

/** What one sandbox uses, as the host measures it. That is nothing unless it runs. */
export async function loadOf(id: string, signal?: AbortSignal): Promise<Schemas["Load"]> {
  const { now, busiest } = await call("get", "/v1/stats", { query: { sandbox: id }, signal });
  const { cpuPercent = 0, memoryUsed = 0, costPerHour = 0 } = busiest[0] ?? {};
  return { time: now.time, running: busiest.length, cpuPercent, memoryUsed, costPerHour };
}

/** The service keeps no history of one sandbox, so these begin when its page opens. */
export function useSamples(id: string): Samples {
  const kept = useRef<Schemas["Load"][]>([]);
  return usePolled(
    async (signal) => (kept.current = withSample(kept.current, await loadOf(id, signal))),
    [id],
    3,
  );
}
