/** A new request, and a repeat of one. */
import { limitsOver } from "../record/policy.ts";
import { isOpenOrPaid } from "../record/record.ts";
import { sum } from "../record/wire.ts";
import type { Checker, Step } from "./checker.ts";

export function checkTerms(checker: Checker, row, { sale, agent, maker = null, input, keys }) {
  const { shop } = sale;
  const { revoked, archived, deleted } = checker.record.policyOf(shop);
  const isGone = (id: string) => archived[id] || deleted[id];
  checker.expect(![shop.id, shop.connectionId, agent].some(isGone), "what was archived or deleted took a request");
  checker.expect(!keys?.every((key) => revoked[key]), "P10: a request was taken from a revoked key");
  checker.expect(
    row.workspace_id === shop.id && row.connection_id === shop.connectionId && row.currency === sale.currency,
    "P8: a request was filed under another workspace, account or currency",
  );
  checker.expect(
    sale.names.includes(row.payment_id) &&
      row.agent_id === agent &&
      row.made_by === maker &&
      row.reference === (input.reference ?? null) &&
      row.amount_minor === (input.amountMinor ?? row.amount_minor),
    "P3: a request was stored with other terms than were asked",
  );
}

export function checkRequest(checker: Checker, { event, request }: Step) {
  const others = checker.record.siblingsOf(request).filter((other) => isOpenOrPaid(other, event.at));
  checker.expect(sum([request, ...others]) <= request.sale.amount, "P4: a request took its payment past its amount");
  checker.expect(
    limitsOver(checker.record.policyOf(request.shop), request).every(({ amount }) => request.amount <= amount),
    "a request was taken above a limit's whole amount",
  );
  checker.expect(
    !others.some(({ status }) => status === "outcome_unknown"),
    "P5: a request was taken beside an unknown outcome",
  );
}

/** An answer to an agent's request, against the first answer to that key. */
export function checkRepeat(checker: Checker, first, answer) {
  if (first === answer) return;
  checker.expect(
    answer.replayed && answer.id === first.id && answer.amountMinor === first.amountMinor,
    "P1: a repeat gave another request",
  );
}
