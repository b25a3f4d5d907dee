import type { TargetedPointerEvent, VNode } from "preact";
import { useState } from "preact/hooks";
import { duration } from "../format.ts";

export interface Point {
  /** In milliseconds. */
  time: number;
  value: number;
}

const SHORTEST_SPAN_MS = 60_000;

/** A figure, with its recent past. Pointing at the plot shows the figure of that time. */
export function Plot(props: {
  title: string;
  /** A class that gives the colour. */
  series: "count" | "cpu" | "memory" | "cost";
  points: Point[];
  format: (value: number) => string;
  note: string;
  /** The top of the plot is at least this, so that noise does not fill it. */
  leastTop: number;
}): VNode {
  const { points, format } = props;
  const [pointed, setPointed] = useState<Point>();
  const end = points.at(-1)?.time ?? 0;
  const span = Math.max(end - (points[0]?.time ?? 0), SHORTEST_SPAN_MS);
  const peak = Math.max(0, ...points.map(({ value }) => value));
  const top = Math.max(peak * 1.1, props.leastTop);
  const x = (time: number): number => 100 - ((end - time) / span) * 100;
  const place = ({ time, value }: Point): string => `${x(time)},${98 - (value / top) * 96}`;
  const line = points.map(place).join(" ");
  const current = pointed ?? points.at(-1);

  function point(event: TargetedPointerEvent<SVGSVGElement>): void {
    const { right, width } = event.currentTarget.getBoundingClientRect();
    const time = end - ((right - event.clientX) / width) * span;
    setPointed(points.find((each) => each.time >= time));
  }

  return (
    <figure class={`plot card ${props.series}`} aria-label={props.title}>
      <figcaption>{props.title}</figcaption>
      <p>
        <strong>{current ? format(current.value) : "–"}</strong>{" "}
        {pointed ? `at ${new Date(pointed.time).toLocaleTimeString()}` : props.note}
      </p>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        aria-hidden="true"
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      >
        {points[0] && <polygon points={`${x(points[0].time)},100 ${line} 100,100`} />}
        <polyline points={line} />
        {pointed && <line x1={x(pointed.time)} x2={x(pointed.time)} y1={0} y2={100} />}
        {current && <path class="dot" d={`M${place(current)}h0`} />}
      </svg>
      <small>
        <span>last {duration(span / 1000)}</span>
        <span>peak {format(peak)}</span>
      </small>
    </figure>
  );
}
