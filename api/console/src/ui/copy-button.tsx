import type { VNode } from "preact";
import { useState } from "preact/hooks";

/** Browsers give the clipboard only to pages from HTTPS or from loopback. */
export function CopyButton({ text, class: kind }: { text: string; class?: string }): VNode | null {
  const [label, setLabel] = useState("Copy");
  function copy(): void {
    navigator.clipboard.writeText(text).then(
      () => setLabel("Copied"),
      () => setLabel("Not allowed: select it instead"),
    );
  }
  return !isSecureContext ? null : (
    <button type="button" class={kind} onClick={copy} onBlur={() => setLabel("Copy")}>
      {label}
    </button>
  );
}
