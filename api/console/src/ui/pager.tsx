import type { VNode } from "preact";
import { useState } from "preact/hooks";

export const PAGE_SIZE = 50;

/** The API's cursors lead only forward, so the way back is the cursors that were followed. */
export interface Paging {
  cursor?: string;
  trail: string[];
  setTrail: (trail: string[]) => void;
}

/** It returns to the first page when `filter` changes. */
export function usePaging(filter: string): Paging {
  const [state, setState] = useState({ filter, trail: [] as string[] });
  const trail = state.filter === filter ? state.trail : [];
  return { cursor: trail.at(-1), trail, setTrail: (next) => setState({ filter, trail: next }) };
}

export function Pager({ paging, next }: { paging: Paging; next: string | null }): VNode | null {
  const { trail, setTrail } = paging;
  if (trail.length === 0 && next === null) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <button disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
        Newer
      </button>
      <span>Page {trail.length + 1}</span>
      <button disabled={next === null} onClick={() => next && setTrail([...trail, next])}>
        Older
      </button>
    </nav>
  );
}
