/** An audit entry as text, for the page and the file alike. */
import type { AuditEntry } from "../../core/audit.ts";
import { toDecimal } from "../../core/money/money.ts";
import type { Workspace } from "../../core/policy/policy.ts";
import { isoTime, localDay } from "../../core/time/calendar.ts";
import { asWords } from "../ui/text.tsx";
import type { Columns } from "./csv-file.ts";

/** Stored field names that would not read as the console's own words. */
const FIELD_LABELS = new Map([
  ["byRuleUpTo", "Approve automatically up to"],
  ["amountMinor", "Amount in minor units"],
  ["faces", "Who talks to it"],
]);

function show(value: unknown): string {
  if (value === null || value === undefined) return "none";
  if (Array.isArray(value)) return value.map(show).join(", ") || "none";
  if (typeof value !== "object") return String(value);
  return show(Object.entries(value).map(([field, inner]) => `${asWords(field).toLowerCase()} ${show(inner)}`));
}

/** One line for each field that differs. */
function differences({ before, after }: AuditEntry): string[] {
  const [was, is] = [new Map(Object.entries(before ?? {})), new Map(Object.entries(after ?? {}))];
  return [...new Set([...was.keys(), ...is.keys()])]
    .filter((field) => show(was.get(field)) !== show(is.get(field)))
    .map((field) => {
      const sides = [before && show(was.get(field)), after && show(is.get(field))];
      return `${FIELD_LABELS.get(field) ?? asWords(field)}: ${sides.filter((side) => side !== null).join(" → ")}`;
    });
}

export function detailsOf(entry: AuditEntry): string[] {
  return [...differences(entry), ...(entry.isSigned ? ["Signed with a passkey"] : [])];
}

export function titleOf({ kind, action }: AuditEntry): string {
  return kind === "refusal" ? asWords(action) : action;
}

/** An erasure cannot reach a file, so it gets none of what an agent wrote in a refused request. */
export function auditColumns({ name, mode, timeZone }: Workspace): Columns<AuditEntry> {
  return {
    date: ({ at }) => localDay(at, timeZone),
    time_utc: ({ at }) => isoTime(at),
    kind: ({ kind }) => kind,
    who: ({ who }) => who,
    action: titleOf,
    details: (entry) => (entry.kind === "refusal" ? null : detailsOf(entry).join("; ")),
    amount: ({ refund }) => refund && toDecimal(refund.amountMinor, refund.currency),
    currency: ({ refund }) => refund?.currency.toUpperCase(),
    refund_id: ({ refund }) => refund?.refundId,
    workspace: () => name,
    mode: () => mode,
    order_id: ({ payment }) => payment?.orderId,
  };
}
