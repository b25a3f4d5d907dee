import type { VNode } from "preact";
import { route, setQuery } from "../route.ts";
import { useStore } from "../store.ts";
import { FormValues } from "./fields.tsx";

// A filter keeps its value in the address, under `name`, so that Back and a reload keep it too.

export function useFilter(name: string): string {
  return useStore(route).query.get(name) ?? "";
}

export function TextFilter(props: { name: string; label: string; class?: string }): VNode {
  const value = useFilter(props.name);
  return (
    <form
      role="search"
      class={props.class}
      onSubmit={(event) => {
        event.preventDefault();
        setQuery({ [props.name]: new FormValues(event.currentTarget).text("text") ?? "" });
      }}
    >
      <input
        ref={(input) => {
          if (input && input !== document.activeElement) input.value = value;
        }}
        type="search"
        name="text"
        aria-label={props.label}
        placeholder={props.label}
        autocapitalize="off"
        spellcheck={false}
        onInput={(event) => event.currentTarget.value || setQuery({ [props.name]: "" })}
        onChange={(event) => event.currentTarget.form?.requestSubmit()}
      />
    </form>
  );
}

export function ChoiceFilter(props: {
  name: string;
  label: string;
  all: string;
  choices: readonly string[];
}): VNode {
  return (
    <select
      aria-label={props.label}
      value={useFilter(props.name)}
      onChange={(event) => setQuery({ [props.name]: event.currentTarget.value })}
    >
      <option value="">{props.all}</option>
      {props.choices.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}
