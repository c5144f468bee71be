/** What a form remembers of the values that it showed, and what its fields show once it has been refused. */
import { type Child, createContext, useContext } from "hono/jsx";
import { type Entry, hasConflict, isSameEntry, listOf } from "../stale-form.ts";
import { FrameContext, type Rejected, type Typed } from "../visit.ts";
import { formFieldOf, inWords } from "./refusal-words.ts";

export type Option = readonly [value: string, label: string];

interface FormState {
  /** The stored value of each field, gathered as they are drawn. */
  values: Typed;
  /** Set only if it is this form that was refused. */
  rejected?: Rejected;
}

export const FormContext = createContext<FormState | undefined>(undefined);

/** A key pasted in place of its name is not sent back. */
function echo(name: string, typed: Entry): Entry {
  return /secretName$/i.test(name) && !/^\s*(provider|notice)_/i.test(String(typed)) ? "" : typed;
}

interface Field {
  name: string;
  label: string;
  placeholder?: string;
  options?: readonly Option[];
}

function entryWords({ options, placeholder }: Field, entry: Entry): string {
  const words = listOf(entry).map((value) => options?.find(([key]) => key === value)?.[1] ?? value);
  return words.join(", ") || (placeholder === "Off" ? "off" : "none");
}

interface FieldState {
  value: string;
  chosen: string[];
  note: Child;
  marks: { "aria-invalid"?: "true"; autofocus?: boolean };
}

/**
 * After a refusal a field shows what was typed. If its stored value has changed meanwhile it says so, and unless the
 * person had edited it, it takes the new value, so that saving again undoes nothing.
 */
export function useField(field: Field, stored: string | string[]): FieldState {
  const { findings = {}, isSettings } = useContext(FrameContext);
  const form = useContext(FormContext);
  const { name, label } = field;
  if (form) form.values[name] = stored;
  if (!form?.rejected) return { value: String(stored), chosen: listOf(stored), note: null, marks: {} };

  const { refusal, shown } = form.rejected;
  const typed = echo(name, form.rejected.typed[name]);
  const hasChanged = shown !== undefined && hasConflict({ shown: shown[name], typed, stored });
  const isAtFault = formFieldOf(refusal) === name;
  if (isAtFault) findings.label = label;

  const entry = hasChanged && isSameEntry(typed, shown[name]) ? stored : typed;
  const note = [
    isAtFault && <strong class="field-note">{inWords(refusal, label)}</strong>,
    // The note takes the focus. In the field, a held Enter would send the form again and save over the change.
    hasChanged && (
      <strong class="field-note" tabindex={-1} autofocus>
        {`Changed from ${entryWords(field, shown[name])} to ${entryWords(field, stored)} since you opened the page. Check it, and save again.`}
      </strong>
    ),
    isSettings && !isSameEntry(entry, stored) && <em class="unsaved">Not saved yet.</em>,
  ];
  const marks = { "aria-invalid": isAtFault ? ("true" as const) : undefined, autofocus: isAtFault && !hasChanged };
  return { value: String(entry ?? ""), chosen: listOf(entry), note, marks };
}

/** Drawn after the fields, when their values are known. */
export function FormEnd() {
  const { findings } = useContext(FrameContext);
  const { values = {}, rejected } = useContext(FormContext) ?? {};
  const once = crypto.randomUUID() + crypto.randomUUID();
  const isUnplaced = rejected?.refusal.code === "invalid_request" && findings?.label === undefined;
  return (
    <>
      {isUnplaced && (
        <strong class="field-note" tabindex={-1} autofocus>
          {inWords(rejected.refusal)}
        </strong>
      )}
      <input type="hidden" name="once" value={once} />
      <input type="hidden" name="shown" value={JSON.stringify(values)} />
    </>
  );
}
