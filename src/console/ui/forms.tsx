import { type ComponentProps, type ReactNode, useState } from "react";
import { useSearchParams } from "react-router";
import { signedInAs, useAction } from "../api/client.ts";
import { Dialog } from "./layout.tsx";
import { Problem } from "./states.tsx";
import { common } from "./text.ts";

interface Bound {
  value: string;
  onValue(value: string): void;
}

/** Typed text that outlives a reload, a lost connection and a trip to the identity provider. */
export function useDraft(name: string): Bound {
  const key = `${signedInAs()} ${name}`;
  const [typed, setTyped] = useState<Record<string, string>>({});
  return {
    value: typed[key] ?? sessionStorage.getItem(key) ?? "",
    onValue(value) {
      setTyped({ [key]: value });
      if (value) sessionStorage.setItem(key, value);
      else sessionStorage.removeItem(key);
    },
  };
}

export function useTyped(initial = ""): Bound {
  const [value, onValue] = useState(initial);
  return { value, onValue };
}

/** A filter that lives in the address, so that it can be bookmarked and gone back to. */
export function useFilter(name: string, initial = ""): Bound {
  const [search, setSearch] = useSearchParams();
  return {
    value: search.get(name) ?? initial,
    onValue(value) {
      const next = new URLSearchParams(location.search);
      if (value === initial) next.delete(name);
      else next.set(name, value);
      setSearch(next, { replace: true });
    },
  };
}

type Labelled<Tag extends "input" | "textarea"> = Bound & { label: ReactNode } & ComponentProps<Tag>;

export function Input({ label, onValue, ...rest }: Labelled<"input">): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <input {...rest} onChange={(event) => onValue(event.target.value)} />
    </label>
  );
}

export function TextArea({ label, onValue, ...rest }: Labelled<"textarea">): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <textarea rows={3} maxLength={10_000} {...rest} onChange={(event) => onValue(event.target.value)} />
    </label>
  );
}

type Choice = Bound & { label: string; options: Record<string, string> };

export function Select({ label, options, value, onValue }: Choice): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => onValue(event.target.value)}>
        {Object.entries(options).map(([option, words]) => (
          <option key={option} value={option}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Switch({ label, options, value, onValue }: Choice): ReactNode {
  return (
    <fieldset className="switch" aria-label={label}>
      {Object.entries(options).map(([option, words]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onValue(option)}>
          {words}
        </button>
      ))}
    </fieldset>
  );
}

interface SearchProps {
  fields: { name: string; label: string; type?: string; placeholder?: string }[];
  submit: string;
  children?: ReactNode;
}

/** Filters that are typed, and go into the address together. */
export function Search({ fields, submit, children }: SearchProps): ReactNode {
  const [search, setSearch] = useSearchParams();
  return (
    <form
      className="filters"
      onSubmit={(event) => {
        event.preventDefault();
        const entries = [...new FormData(event.currentTarget)].map(([name, value]) => [
          name,
          String(value).trim(),
        ]);
        const wanted = Object.entries<string>(Object.fromEntries([...search, ...entries]));
        setSearch(wanted.filter(([, value]) => value));
      }}
    >
      {children}
      {fields.map(({ label, ...input }) => (
        <label className="field" key={`${input.name} ${search.get(input.name)}`}>
          <span>{label}</span>
          <input {...input} defaultValue={search.get(input.name) ?? ""} maxLength={256} />
        </label>
      ))}
      <button type="submit">{submit}</button>
    </form>
  );
}

interface FormProps {
  submit: string;
  act(): Promise<unknown>;
  disabled?: boolean;
  danger?: boolean;
  onCancel?(): void;
  children?: ReactNode;
}

export function Form({ submit, act, disabled, danger, onCancel, children }: FormProps): ReactNode {
  const action = useAction(act);
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        action.mutate();
      }}
    >
      {children}
      <Problem error={action.error} />
      <div className="row">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            {common.cancel}
          </button>
        )}
        <button
          type="submit"
          className={danger ? "danger" : "primary"}
          disabled={disabled || action.isPending}
        >
          {submit}
        </button>
      </div>
    </form>
  );
}

/** A button that says what it will do, and asks before it does. */
export function Confirm({ submit, act, children, ...rest }: FormProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const close = (): void => setAsking(false);
  return (
    <>
      <button type="button" onClick={() => setAsking(true)}>
        {submit}
      </button>
      {isAsking && (
        <Dialog title={submit} onClose={close}>
          <Form {...rest} submit={submit} act={() => act().then(close)} onCancel={close}>
            {children}
          </Form>
        </Dialog>
      )}
    </>
  );
}
