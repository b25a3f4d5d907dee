import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";

/** What a form holds. An empty field is undefined, which leaves it out of a request. */
export class FormValues {
  readonly #data: FormData;

  constructor(form: HTMLFormElement) {
    this.#data = new FormData(form);
  }

  text(name: string): string | undefined {
    const value = this.#data.get(name);
    return (typeof value === "string" && value.trim()) || undefined;
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : Number(text);
  }

  flag(name: string): boolean {
    return this.#data.has(name);
  }

  lines(name: string): string[] {
    return (this.text(name) ?? "").split(/\s*\n\s*/).filter(Boolean);
  }

  /** Lines of KEY=VALUE. */
  pairs(name: string): Record<string, string> {
    return Object.fromEntries(
      this.lines(name).map((line) => {
        const equals = line.indexOf("=");
        if (equals < 1) throw new Error(`Write “${line}” as KEY=VALUE.`);
        return [line.slice(0, equals), line.slice(equals + 1)];
      }),
    );
  }
}

interface FieldProps {
  label: string;
  name: string;
  hint?: ComponentChildren;
  initial?: string | number | null;
  placeholder?: string;
  required?: boolean;
}

function Labelled(props: FieldProps & { control: (shared: object) => VNode }): VNode {
  const id = useId();
  const { name, required, placeholder, hint } = props;
  const hintId = hint ? `${id}-hint` : undefined;
  const verbatim = { autocomplete: "off", autocapitalize: "off", spellcheck: false };
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      {props.control({ id, name, required, placeholder, "aria-describedby": hintId, ...verbatim })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}

export function TextField(props: FieldProps & { isSecret?: boolean; choices?: string[] }): VNode {
  const list = useId();
  const initial = props.initial ?? "";
  const control = (shared: object): VNode =>
    props.isSecret ? (
      <input {...shared} type="password" />
    ) : (
      <>
        <input {...shared} type="text" list={props.choices && list} defaultValue={initial} />
        <datalist id={list}>
          {props.choices?.map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
      </>
    );
  return <Labelled {...props} control={control} />;
}

export function NumberField(
  props: FieldProps & { min: number; max?: number; step?: "any" },
): VNode {
  const { min, max, step, initial } = props;
  const control = (shared: object): VNode => (
    <input {...shared} type="number" min={min} max={max} step={step} defaultValue={initial ?? ""} />
  );
  return <Labelled {...props} control={control} />;
}

export function LinesField(props: FieldProps): VNode {
  const control = (shared: object): VNode => (
    <textarea {...shared} rows={3} defaultValue={props.initial ?? ""} />
  );
  return <Labelled {...props} control={control} />;
}

/** `choices` are pairs of a value and its words. */
export function ChoiceField(props: FieldProps & { choices: [string, string][] }): VNode {
  const control = (shared: object): VNode => (
    <select {...shared}>
      {props.choices.map(([value, words]) => (
        <option key={value} value={value} {...{ defaultSelected: value === props.initial }}>
          {words}
        </option>
      ))}
    </select>
  );
  return <Labelled {...props} control={control} />;
}

export function Checkbox(props: { name: string; initial?: boolean; children: string }): VNode {
  return (
    <label class="checkbox">
      <input type="checkbox" name={props.name} defaultChecked={props.initial} />
      {props.children}
    </label>
  );
}
