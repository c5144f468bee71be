/** Decisions on many requests at once. What holds for any vote or rejection is checked where those are. */
import { isOpenOrPaid, type Press, type Request } from "../record/record.ts";
import { relatedTo } from "../shops.ts";
import type { Checker, Step } from "./checker.ts";

const DEEDS = ["approved", "voted", "rejected"];

/** Nobody read this request's page. A related payment's request counts only if it came before the list did. */
export function checkNoConcern(checker: Checker, { event, request }: Step, press: Press) {
  const { record } = checker;
  const siblings = record.siblingsOf(request);
  const onRelated = relatedTo(request.sale).flatMap(record.requestsOn);
  const concerns = {
    "where refunds cannot be seen": !record.wire.hasShownRefunds(request.sale),
    "beside another refund of the payment": siblings.some((other) => isOpenOrPaid(other, event.at)),
    "after a person turned one down": siblings.some(({ wasTurnedDown }) => wasTurnedDown),
    "after a refund of the payment failed": siblings.some(({ status }) => status === "failed"),
    "though a related payment has a refund": onRelated.some(
      (other) => other.takenTick < press?.tick && isOpenOrPaid(other, event.at),
    ),
  };
  for (const [concern, applies] of Object.entries(concerns))
    checker.expect(!applies, `P9: approved in bulk ${concern}`);
}

function checkOutcome(checker: Checker, { id, who, verb }, request: Request, outcome: string) {
  const { deeds } = request;
  const has = (type: string) => deeds.some((deed) => deed.type === type);
  const isOfVerb = ({ type }) => (type === "rejected") === (verb === "reject");
  const didIt = deeds.some((deed) => deed.who === who && isOfVerb(deed));
  const presses = (verb === "reject" ? ["reject", "less"] : ["approve"]).flatMap((button: Press["button"]) =>
    checker.record.pressesOf(button, { actor: who, refund_id: request.id }),
  );
  const isTrue = {
    approved: didIt && has("approved"),
    voted: didIt,
    rejected: has("rejected"),
  }[outcome];
  checker.count(`in bulk, ${outcome}`);
  checker.expect(isTrue ?? true, `a report says ${outcome}, which did not happen`);
  if (didIt && presses.every(({ bulkId }) => bulkId === id))
    checker.expect(DEEDS.includes(outcome), `a report says ${outcome} of a request that its run decided`);
}

/** Once faults have stopped. `view` is null if the list is gone. */
export function checkReport(checker: Checker, draft, view) {
  if (!view?.bulk.confirmedAt) return checker.expect(!draft.wasConfirmed, "P10: a confirmed list was lost");
  checker.expect(draft.wasPressed, "P3: a list ran that its maker did not confirm");
  checker.expect(view.bulk.finishedAt, "P7: a run never ended");
  const listOf = (rows) => `${rows.map(({ item }) => [item.refundId, item.digest, item.isLeftOut])}`;
  checker.expect(listOf(view.rows) === listOf(draft.rows), "P3: a list changed after it was shown");
  for (const { item } of view.rows) {
    checker.expect(item.outcome, "P7: a report is silent on a request");
    checkOutcome(checker, draft, checker.record.request(item.refundId), item.outcome);
  }
}
