import type { VNode } from "preact";
import type { Schemas } from "../api/types.ts";
import { dollars, percent, size } from "../format.ts";
import { Plot, type Point } from "./plot.tsx";

type Load = Schemas["Load"];

const HOUR_MS = 3_600_000;

/** Adds a sample unless it is there, and keeps an hour of them. */
export function withSample(samples: Load[], sample: Load): Load[] {
  const end = Date.parse(sample.time);
  const isKept = (time: number): boolean => time < end && time >= end - HOUR_MS;
  return [...samples.filter(({ time }) => isKept(Date.parse(time))), sample];
}

export function pointsOf(samples: Load[], figure: Exclude<keyof Load, "time">): Point[] {
  return samples.map((sample) => ({ time: Date.parse(sample.time), value: sample[figure] }));
}

export function LoadPlots({ samples }: { samples: Load[] }): VNode {
  return (
    <>
      <Plot
        title="CPU"
        series="cpu"
        points={pointsOf(samples, "cpuPercent")}
        format={percent}
        note="of one CPU"
        leastTop={20}
      />
      <Plot
        title="Memory"
        series="memory"
        points={pointsOf(samples, "memoryUsed")}
        format={size}
        note="not shared"
        leastTop={32 << 20}
      />
      <Plot
        title="Cost"
        series="cost"
        points={pointsOf(samples, "costPerHour")}
        format={dollars}
        note="an hour"
        leastTop={0.01}
      />
    </>
  );
}
