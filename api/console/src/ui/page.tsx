import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { visible } from "../format.ts";
import { Name } from "./text.tsx";

export function Page(props: {
  title: string;
  badge?: ComponentChildren;
  summary?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  useEffect(() => {
    document.title = `${visible(props.title)} · Hutch`;
  }, [props.title]);
  return (
    <>
      <header class="page-head">
        <div>
          <div class="row">
            <h1>
              <Name>{props.title}</Name>
            </h1>
            {props.badge}
          </div>
          <p class="muted">{props.summary}</p>
        </div>
        <div class="row">{props.actions}</div>
      </header>
      {props.children}
    </>
  );
}

/** What is above a table: a few words or filters, and buttons. */
export function Toolbar(props: {
  children: ComponentChildren;
  actions?: ComponentChildren;
}): VNode {
  return (
    <div class="toolbar">
      <div class="row">{props.children}</div>
      <div class="row">{props.actions}</div>
    </div>
  );
}
