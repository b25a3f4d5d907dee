import { call } from "../api/client.ts";
import type { Schemas } from "../api/types.ts";

/** What one sandbox uses, as the host measures it. That is nothing unless it runs. */
export async function loadOf(id: string, signal?: AbortSignal): Promise<Schemas["Load"]> {
  const { now, busiest } = await call("get", "/v1/stats", { query: { sandbox: id }, signal });
  const { cpuPercent = 0, memoryUsed = 0, costPerHour = 0 } = busiest[0] ?? {};
  return { time: now.time, running: busiest.length, cpuPercent, memoryUsed, costPerHour };
}
