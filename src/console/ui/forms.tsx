/** Form controls. After a refusal, each shows exactly what was typed into it. */

import { type Child, createContext, useContext } from "hono/jsx";
import type { Role } from "../../core/policy/policy.ts";
import { FrameContext } from "../visit.ts";
import { FormContext, FormEnd, type Option, useField } from "./form-state.tsx";
import { ReadOnly, useMayUse } from "./who-may.tsx";

/** Forms inside it return to the set-up page. */
export const InSetup = createContext(false);

interface FormProps {
  action: string;
  hidden?: Record<string, string>;
  /** The role that may use it. */
  least?: Role;
  children: Child;
}

function HiddenFields({ action, hidden }: Pick<FormProps, "action" | "hidden">) {
  const { formToken, pageUrl = "", rejected } = useContext(FrameContext);
  const inSetup = useContext(InSetup) || (rejected?.action === action && rejected.typed.inSetup);
  return (
    <>
      {Object.entries({ ...hidden, formToken, pageUrl, ...(inSetup && { inSetup: "1" }) }).map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
    </>
  );
}

/** Those who may not use it still see its values. */
export function Form({ action, hidden, least, children }: FormProps) {
  const { rejected, isSettings } = useContext(FrameContext);
  if (!useMayUse(least))
    return (
      <fieldset class="stack" disabled>
        {least && <ReadOnly least={least} />}
        {children}
      </fieldset>
    );
  return (
    // With autocomplete, Back and Reload put old choices into the fields, where they would look stored.
    <form method="post" action={action} class="stack" autocomplete="off" data-settings={isSettings ? "" : undefined}>
      <HiddenFields action={action} hidden={hidden} />
      <FormContext.Provider value={{ values: {}, rejected: rejected?.action === action ? rejected : undefined }}>
        {children}
        <FormEnd />
      </FormContext.Provider>
    </form>
  );
}

type Kind = "primary" | "danger";

export function Submit({ kind, children }: { kind?: Kind; children: Child }) {
  return (
    <button type="submit" class={kind}>
      {children}
    </button>
  );
}

interface ButtonProps extends FormProps {
  kind?: Kind;
  /** It ends on the page that it was pressed on, wherever its action would lead. */
  goesBack?: boolean;
}

/** A form that is only a button. */
export function Button({ action, hidden, least, kind, goesBack, children }: ButtonProps) {
  if (!useMayUse(least, children)) return null;
  return (
    <form method="post" action={action} class="inline">
      <HiddenFields action={action} hidden={{ ...hidden, ...(goesBack && { goesBack: "1" }) }} />
      <Submit kind={kind}>{children}</Submit>
    </form>
  );
}

/** A button that asks first. The answer takes no tap for a moment, so a double tap cannot give it. */
export function Confirm({ question, yes, children, ...form }: ButtonProps & { question: Child; yes: string }) {
  if (!useMayUse(form.least, children)) return null;
  return (
    <details class="confirm">
      <summary class="button">{children}</summary>
      <div class="confirm-question">
        <p>{question}</p>
        <Button kind="danger" {...form}>
          {yes}
        </Button>
        <button type="button" class="confirm-no">
          Never mind
        </button>
      </div>
    </details>
  );
}

interface FieldProps {
  name: string;
  label: string;
  hint?: Child;
  value?: string;
}

function Labelled({
  label,
  hint,
  note,
  children,
}: Pick<FieldProps, "label" | "hint"> & { note: Child; children: Child }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span>{label}</span>
      {children}
      {note}
      {hint && <small>{hint}</small>}
    </label>
  );
}

export function Input(
  props: FieldProps & {
    required?: boolean;
    placeholder?: string;
    type?: "date" | "month" | "search";
    list?: string;
    maxlength?: number;
  },
) {
  const { value, note, marks } = useField(props, props.value ?? "");
  const { name, required, placeholder, type = "text", list, maxlength } = props;
  return (
    <Labelled label={props.label} hint={props.hint} note={note}>
      <input {...{ type, name, value, required, placeholder, list, maxlength }} {...marks} autocomplete="off" />
    </Labelled>
  );
}

export function TextArea(props: FieldProps & { required?: boolean }) {
  const { value, note, marks } = useField(props, props.value ?? "");
  return (
    <Labelled label={props.label} hint={props.hint} note={note}>
      <textarea name={props.name} rows={2} maxlength={500} required={props.required} {...marks}>
        {value}
      </textarea>
    </Labelled>
  );
}

export type { Option };

export function Select(props: FieldProps & { options: readonly Option[]; required?: boolean }) {
  const { value, note, marks } = useField(props, props.value ?? "");
  return (
    <Labelled label={props.label} hint={props.hint} note={note}>
      <select name={props.name} required={props.required} {...marks}>
        {props.options.map(([key, label]) => (
          <option value={key} selected={key === value}>
            {label}
          </option>
        ))}
      </select>
    </Labelled>
  );
}

export function Choices(props: {
  name: string;
  label: string;
  type: "radio" | "checkbox";
  options: readonly Option[];
  values?: string[];
  /** The browser lets the form go with no radio chosen. */
  optional?: boolean;
}) {
  const { chosen, note, marks } = useField(props, props.values ?? []);
  return (
    <fieldset>
      <legend>{props.label}</legend>
      {props.options.map(([key, label], index) => (
        <label class="choice">
          <input
            type={props.type}
            name={props.name}
            value={key}
            checked={chosen.includes(key)}
            required={props.type === "radio" && !props.optional}
            autofocus={index === 0 && marks.autofocus}
          />
          {label}
        </label>
      ))}
      {note}
    </fieldset>
  );
}
