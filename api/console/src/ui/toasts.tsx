import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api/errors.ts";
import { refresh } from "../resource.ts";
import { Store, useStore } from "../store.ts";
import { Reason } from "./states.tsx";

interface Toast {
  content: ComponentChildren;
  isFailure: boolean;
}

export const toasts = new Store<Toast[]>([]);

function dismiss(toast: Toast): void {
  toasts.set(toasts.value.filter((each) => each !== toast));
}

/** A failure stays until it is dismissed. */
export function toast(content: ComponentChildren, isFailure = false): void {
  const added = { content, isFailure };
  toasts.set([...toasts.value.slice(-2), added]);
  if (!isFailure) setTimeout(() => dismiss(added), 8000);
}

export function toastFailure(error: unknown): void {
  toast(<Reason text={messageOf(error)} />, true);
}

export function Toasts(): VNode {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map((each) => (
        <div key={each} class={each.isFailure ? "notice bad" : "notice"}>
          <p>{each.content}</p>
          <button class="quiet" aria-label="Dismiss" onClick={() => dismiss(each)}>
            ×
          </button>
        </div>
      ))}
    </div>
  );
}

/** Does something at once, with no dialog, and reports a failure as a toast. */
export function ActionButton(props: {
  action: () => Promise<unknown>;
  class?: string;
  children: ComponentChildren;
}): VNode {
  const [isBusy, setBusy] = useState(false);
  function click(): void {
    if (isBusy) return;
    setBusy(true);
    props
      .action()
      .catch(toastFailure)
      .finally(() => {
        setBusy(false);
        refresh();
      });
  }
  // `disabled` would take the keyboard's focus away.
  return (
    <button type="button" class={props.class} aria-disabled={isBusy} onClick={click}>
      {isBusy && <span class="spinner" />}
      {props.children}
    </button>
  );
}
