/** A reviewer who came from the inbox takes the requests in turn. Every link and form of the page carries that on. */
import { refundPath } from "../../core/paths.ts";
import { useVisit, type Visit } from "../visit.ts";

type Fields = Record<string, string>;

export const IN_TURN = { next: "1" };

export function inTurn({ query, rejected }: Visit): Fields {
  return (query.next ?? rejected?.typed.next) ? IN_TURN : {};
}

export function useInTurn(): Fields {
  return inTurn(useVisit());
}

export function pathWith(refundId: string, query: Fields): string {
  const search = String(new URLSearchParams(query));
  return refundPath(refundId) + (search && `?${search}`);
}
