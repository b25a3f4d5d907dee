import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../format.ts";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `text` takes the spare width and may wrap, and `actions` has no visible title. */
  kind?: "text" | "number" | "actions";
}

const ROWS_AT_ONCE = 200;

/** On a narrow screen each row becomes a card. Columns that are `false` are left out. */
export function Table<Row>(props: {
  label: string;
  rows: Row[];
  rowKey: (row: Row) => string;
  columns: (Column<Row> | false)[];
  empty: VNode;
}): VNode {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  const columns = props.columns.filter((column) => column !== false);
  if (props.rows.length === 0) return props.empty;
  return (
    <div class="table card">
      <table aria-label={props.label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" class={kind}>
                <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.slice(0, shown).map((row) => (
            <tr key={props.rowKey(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} class={kind} data-title={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {props.rows.length > shown && (
        <button class="more" onClick={() => setShown(shown + ROWS_AT_ONCE)}>
          Show more ({count(props.rows.length - shown)} left)
        </button>
      )}
    </div>
  );
}
