/**
 * The one list of the fields that can hold a customer's details, or someone's own words about them. Erasure builds its
 * SQL from it (`platform/database/personal-columns.ts`), and the journal blanks its copies by it
 * (`worker/journal/personal.ts`).
 */

export const ERASED = "(erased)";
export const REMOVED = undefined;

/** `ERASED` stands where text is required, and replaces only text. `REMOVED` takes an optional key out of its JSON. */
export type Blank = typeof ERASED | typeof REMOVED | null;

/** What each field becomes. A key is a column's name in the schema, followed by any path into its JSON. */
export type Blanks = Record<string, Blank>;

/** A cause can quote the provider. The first release stored a sentence in its place. */
function causeAt(path: string): Blanks {
  const quotes = [".said", ".text", ".problem.said", ".problem.text"];
  const within = ["", ...quotes, ...quotes.map((quote) => `.heldUpBy${quote}`)];
  return Object.fromEntries(within.map((rest) => [path + rest, ERASED]));
}

export const PERSONAL_FIELDS = {
  payments: {
    customerName: null,
    customerEmail: null,
    details: null,
    labels: null,
    purchase: null,
  },
  refunds: {
    requestKey: ERASED,
    reference: null,
    decisionNote: null,
    "submitted.note": null,
    "review.discussion": REMOVED,
    "sending.instructionsEmail": REMOVED,
    "sending.doubtfulRefusal.message": REMOVED,
    ...causeAt("review.returnedBecause"),
    ...causeAt("waitingOn"),
    ...causeAt("failure"),
    ...causeAt("canceledBecause"),
  },
  events: {
    staffNote: null,
    "answer.message": REMOVED,
    "facts.message": REMOVED,
    ...causeAt("facts.cause"),
  },
  notifications: {
    "snapshot.requestKey": ERASED,
    "snapshot.reference": null,
    "snapshot.decisionNote": null,
    "snapshot.question": REMOVED,
    "snapshot.failureReason": null,
    ...causeAt("snapshot.failure"),
    ...causeAt("snapshot.canceledBecause"),
  },
} satisfies Record<string, Blanks>;

export type PersonalTable = keyof typeof PERSONAL_FIELDS;

function blankAt(value: unknown, [key, ...rest]: string[], blank: Blank): unknown {
  if (key === undefined) return blank !== ERASED || typeof value === "string" ? blank : value;
  if (typeof value !== "object" || value === null) return value;
  const field: unknown = Reflect.get(value, key);
  return field === undefined ? value : { ...value, [key]: blankAt(field, rest, blank) };
}

/** Takes a row of the table, or any part of one. */
export function withoutPersonalFields<Row>(table: PersonalTable, row: Row): Row {
  const blanks: Blanks = PERSONAL_FIELDS[table];
  return Object.entries(blanks).reduce((rest, [path, blank]) => blankAt(rest, path.split("."), blank) as Row, row);
}
