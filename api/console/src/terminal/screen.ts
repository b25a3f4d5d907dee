import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { bytesOf } from "../bytes.ts";

// xterm.js yields to the browser only between writes.
const WRITE_SIZE = 4096;
const MAX_UNPARSED = 64 * 1024;
// xterm.js repeats these sequences as often as their parameter says, which may be 2^31 times.
const REPEATED_SEQUENCES = "bILMSTZ";
const MAX_REPEATS = 1000;
const OSC_HYPERLINK = 8;

export interface ScreenEvents {
  onInput: (bytes: Uint8Array<ArrayBuffer>) => void;
  onResize: () => void;
  /** The person wants the keyboard back, since Tab goes to the shell. */
  onLeave: () => void;
}

/** An xterm.js that is safe to give a hostile guest's output. It fills its parent. */
export class Screen {
  readonly #terminal = new Terminal({
    cursorBlink: true,
    fontFamily: 'ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
    fontSize: 13,
    lineHeight: 1.15,
    scrollback: 5000,
    theme: { background: "#10151a", foreground: "#dfe6ec", blue: "#5c9ce6" },
  });
  readonly #observer: ResizeObserver;
  #unparsed = 0;
  #unparsedReplays = 0;

  constructor(parent: HTMLElement, events: ScreenEvents) {
    const terminal = this.#terminal;
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    // A link's text could hide where it leads. The clipboard's OSC 52 needs an addon, which is absent.
    terminal.parser.registerOscHandler(OSC_HYPERLINK, () => true);
    for (const final of REPEATED_SEQUENCES) {
      terminal.parser.registerCsiHandler({ final }, ([times]) => Number(times) > MAX_REPEATS);
    }
    terminal.attachCustomKeyEventHandler((event) => {
      if (event.ctrlKey && event.shiftKey && event.code === "KeyX") events.onLeave();
      // The browser then copies the selection.
      return !(event.ctrlKey && event.code === "KeyC" && terminal.hasSelection());
    });
    terminal.onData((data) => {
      // Reports of the focus would wake a paused sandbox. Answers to old output's queries would
      // be typed at the present prompt.
      const isFocusReport = data === "\x1b[I" || data === "\x1b[O";
      if (isFocusReport || (this.#unparsedReplays > 0 && data.startsWith("\x1b"))) return;
      events.onInput(new TextEncoder().encode(data));
    });
    terminal.onBinary((data) => events.onInput(bytesOf(data)));
    terminal.open(parent);
    fit.fit();
    terminal.onResize(events.onResize);
    this.#observer = new ResizeObserver(() => fit.fit());
    this.#observer.observe(parent);
    terminal.focus();
  }

  get size(): { rows: number; columns: number } {
    return { rows: this.#terminal.rows, columns: this.#terminal.cols };
  }

  /** Waits while the screen is behind, so that endless output slows the guest and fills no memory. */
  async write(bytes: Uint8Array, isReplay: boolean): Promise<void> {
    for (let start = 0; start < bytes.length; start += WRITE_SIZE) {
      const piece = bytes.subarray(start, start + WRITE_SIZE);
      this.#unparsed += piece.length;
      this.#unparsedReplays += Number(isReplay);
      const parsed = new Promise<void>((resolve) => {
        this.#terminal.write(piece, () => {
          this.#unparsed -= piece.length;
          this.#unparsedReplays -= Number(isReplay);
          resolve();
        });
      });
      if (this.#unparsed > MAX_UNPARSED) await parsed;
    }
  }

  /** As if it were typed. */
  type(keys: string): void {
    this.#terminal.input(keys);
    this.#terminal.focus();
  }

  dispose(): void {
    this.#observer.disconnect();
    this.#terminal.dispose();
  }
}
