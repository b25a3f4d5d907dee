import { useEffect, useMemo, useState } from "preact/hooks";
import { isRefusal } from "./api/errors.ts";
import { Store } from "./store.ts";

/** After a failure, `data` is still the last that was loaded. */
export interface Resource<T> {
  data?: T;
  error?: unknown;
  reload: () => void;
}

type Load<T> = (signal: AbortSignal) => Promise<T>;

const changes = new Store(0);

/** Reloads all that is polled, to show a change that the console has just made. */
export function refresh(): void {
  changes.set(changes.value + 1);
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());

function useLoad<T>(load: Load<T>, inputs: unknown[], seconds?: number): Resource<T> {
  const subject = useMemo(() => ({}), inputs);
  const [state, setState] = useState<{ subject?: object; data?: T; error?: unknown }>({});
  const [reloads, setReloads] = useState(0);

  useEffect(() => {
    const abort = new AbortController();
    let timer: number | undefined;
    async function run(): Promise<void> {
      try {
        const data = await load(abort.signal);
        if (abort.signal.aborted) return;
        setState({ subject, data });
      } catch (error) {
        if (abort.signal.aborted) return;
        setState((old) => ({ ...(old.subject === subject && old), subject, error }));
        if (isRefusal(error)) return;
      }
      if (seconds) timer = setTimeout(() => document.hidden || void run(), seconds * 1000);
    }
    void run();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [subject, reloads]);

  const reload = (): void => setReloads((count) => count + 1);
  useEffect(() => (seconds === undefined ? undefined : changes.subscribe(reload)), [seconds]);
  return state.subject === subject ? { data: state.data, error: state.error, reload } : { reload };
}

/** Loads when `inputs` change, and otherwise only when asked. So it may call into a guest. */
export function useOnce<T>(load: Load<T>, inputs: unknown[]): Resource<T> {
  return useLoad(load, inputs);
}

/**
 * Also loads after refresh(), and every `seconds` while the tab is in view, unless that is 0. It
 * must not call into a guest, which would wake it and keep it from idling.
 *
 * Polling holds no connection. A browser has only six to the service, for all its tabs.
 */
export function usePolled<T>(load: Load<T>, inputs: unknown[], seconds = 5): Resource<T> {
  return useLoad(load, inputs, seconds);
}
