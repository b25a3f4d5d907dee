import type { ComponentChildren, TargetedSubmitEvent, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { refresh } from "../resource.ts";
import { Store, useStore } from "../store.ts";
import { FormValues } from "./fields.tsx";
import { Failure } from "./states.tsx";
import { toastFailure } from "./toasts.tsx";

const shown = new Store<{ dialog: VNode; key: number } | null>(null);
let opened = 0;

/** Shows a Dialog or a FormDialog, in place of any other. */
export function openDialog(dialog: VNode): void {
  shown.set({ dialog, key: opened++ });
}

export function closeDialog(): void {
  shown.set(null);
}

export function DialogHost(): VNode | null {
  const current = useStore(shown);
  return current && <div key={current.key}>{current.dialog}</div>;
}

function Modal(props: { title: ComponentChildren; class?: string; children: VNode }): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    element.current?.showModal();
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <dialog ref={element} class={props.class} aria-labelledby="dialog-title" onClose={closeDialog}>
      <h2 id="dialog-title">{props.title}</h2>
      {props.children}
    </dialog>
  );
}

/** One that only shows something. */
export function Dialog(props: {
  title: ComponentChildren;
  isWide?: boolean;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <Modal title={props.title} class={props.isWide ? "wide" : undefined}>
      <div class="stack">
        {props.children}
        <footer>
          {props.actions}
          <button onClick={closeDialog}>Close</button>
        </footer>
      </div>
    </Modal>
  );
}

/** It stays open until `submit` has succeeded, and shows why it has not. */
export function FormDialog(props: {
  title: ComponentChildren;
  verb: string;
  isDangerous?: boolean;
  /** What to say while `submit` runs. */
  progress?: ComponentChildren;
  /** Work that ignores `closed` goes on after the dialog is closed. */
  submit: (values: FormValues, closed: AbortSignal) => Promise<unknown>;
  children: ComponentChildren;
}): VNode {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>();
  const [closing] = useState(() => new AbortController());
  useLayoutEffect(() => () => closing.abort(), []);

  async function submit(event: TargetedSubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    const self = shown.value;
    setBusy(true);
    setError(undefined);
    try {
      await props.submit(new FormValues(event.currentTarget), closing.signal);
      if (shown.value === self) closeDialog();
    } catch (failure) {
      if (shown.value === self) setError(failure);
      else if (!(failure instanceof DOMException)) toastFailure(failure);
    }
    setBusy(false);
    refresh();
  }

  return (
    <Modal title={props.title}>
      <form class="stack" onSubmit={(event) => void submit(event)}>
        {props.children}
        {isBusy && props.progress && (
          <div class="muted" role="status">
            {props.progress}
          </div>
        )}
        {error !== undefined && <Failure error={error} />}
        <footer>
          <button type="button" onClick={closeDialog}>
            {isBusy ? "Close" : "Cancel"}
          </button>
          <button class={props.isDangerous ? "danger" : "primary"} aria-disabled={isBusy}>
            {isBusy && <span class="spinner" />}
            {props.verb}
          </button>
        </footer>
      </form>
    </Modal>
  );
}

/** Asks before something that cannot be undone. The keyboard's focus starts on Cancel. */
export function confirm(question: {
  verb: string;
  subject: ComponentChildren;
  consequence: ComponentChildren;
  action: () => Promise<unknown>;
}): void {
  const { verb, subject, consequence, action } = question;
  openDialog(
    <FormDialog title={[verb, " ", subject, "?"]} verb={verb} isDangerous submit={action}>
      <p>{consequence}</p>
    </FormDialog>,
  );
}
