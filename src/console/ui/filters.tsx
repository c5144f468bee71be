/** A list's filters come in its URL. One that cannot be read is explained at its field, which keeps what was typed. */
import type { Child } from "hono/jsx";
import { type Refusal, Refused } from "../../core/refusal.ts";
import type { Typed } from "../visit.ts";
import { useVisit } from "../visit.ts";
import { Banner } from "./blocks.tsx";
import { FormContext } from "./form-state.tsx";
import { addressWith } from "./pager.tsx";
import { inWords } from "./refusal-words.ts";

const NOT_OFFERED = "must be one of the choices in its list.";

/** The usual words for these list codes. */
const PROBLEMS: Record<string, string> = {
  status: NOT_OFFERED,
  reason: NOT_OFFERED,
  currency: NOT_OFFERED,
  agentId: NOT_OFFERED,
  last4: "must be four digits, such as 4242.",
};

function forPeople(refusal: Refusal): Refusal {
  const { field = "" } = refusal;
  return PROBLEMS[field] ? { ...refusal, detail: `${field} ${PROBLEMS[field]}` } : refusal;
}

export type Attempt<List> = { list: List; refusal?: undefined } | { list?: undefined; refusal: Refusal };

export async function attempt<List>(read: () => Promise<List>): Promise<Attempt<List>> {
  try {
    return { list: await read() };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return { refusal: forPeople(error.refusal) };
  }
}

/** Around the fields of a form of filters. */
export function FilterFields({ refusal, children }: { refusal: Refusal | undefined; children: Child }) {
  const rejected = refusal && { action: "", typed: useVisit().query as Typed, refusal };
  return <FormContext.Provider value={{ values: {}, rejected }}>{children}</FormContext.Provider>;
}

/** These come only from links, so no field can explain them. */
const LINK_FIELDS = ["cursor", "trouble", "mine"];

/** Stands in the list's place. */
export function NotListed({ refusal }: { refusal: Refusal }) {
  const { query } = useVisit();
  const { code, field = "" } = refusal;
  if (LINK_FIELDS.includes(field)) {
    return (
      <Banner tone="bad">
        <span>The link to this page is damaged.</span>
        <a href={addressWith(query, { [field]: "", cursor: "" })}>Go to the first page</a>
      </Banner>
    );
  }
  const isAtField = code === "invalid_request" && field !== "";
  return (
    <Banner tone="bad">
      {isAtField ? "Nothing is listed until the marked filter is corrected." : inWords(refusal)}
    </Banner>
  );
}
