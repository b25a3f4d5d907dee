import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { plainOutput } from "../format.ts";

/** A guest's text. With `followsEnd` it stays at its end, unless the reader has scrolled away. */
export function Output(props: { label: string; text: string; followsEnd?: boolean }): VNode {
  const element = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (props.followsEnd && isAtEnd.current) element.current?.scrollTo(0, 1e9);
  }, [props.text]);
  return (
    <pre
      ref={element}
      class="output"
      role="region"
      aria-label={props.label}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 8;
      }}
    >
      {plainOutput(props.text)}
    </pre>
  );
}
