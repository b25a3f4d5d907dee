import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { messageOf } from "../api/errors.ts";
import { plainOutput } from "../format.ts";
import type { Resource } from "../resource.ts";

/** In place of content: what the matter is, and what to do. */
export function Empty(props: {
  title: string;
  children: ComponentChildren;
  action?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <h3>{props.title}</h3>
      <p>{props.children}</p>
      {props.action}
    </div>
  );
}

export function Loading({ what }: { what: string }): VNode {
  return (
    <div class="empty loading" role="status">
      <p>
        <span class="spinner" /> Loading {what}…
      </p>
      <p class="late">If this lasts, check your connection to the service, and reload the page.</p>
    </div>
  );
}

/** Why something failed. The service puts commands between backticks. */
export function Reason({ text }: { text: string }): VNode {
  const parts = plainOutput(text).split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function Failure(props: { lead?: string; error: unknown; retry?: () => void }): VNode {
  const element = useRef<HTMLDivElement>(null);
  // In a long form it may be below what is in view.
  useLayoutEffect(() => {
    if (element.current?.closest("dialog")) element.current.scrollIntoView({ block: "nearest" });
  }, []);
  return (
    <div ref={element} class="notice bad" role="alert">
      <p>
        {props.lead && <strong>{props.lead} </strong>}
        <Reason text={messageOf(props.error)} />
      </p>
      {props.retry && (
        <button type="button" onClick={props.retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** Shows a resource in whichever state it is. */
export function Loaded<T>(props: {
  what: string;
  resource: Resource<T>;
  children: (data: T) => ComponentChildren;
}): VNode {
  const { data, error, reload } = props.resource;
  const lead = `Could not ${data === undefined ? "load" : "update"} ${props.what}.`;
  return (
    <>
      {error !== undefined && <Failure lead={lead} error={error} retry={reload} />}
      {data === undefined && error === undefined && <Loading what={props.what} />}
      {data !== undefined && props.children(data)}
    </>
  );
}
