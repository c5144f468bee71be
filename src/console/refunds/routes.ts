import { addComment, askQuestion } from "../../features/refunds/operations/notes.ts";
import { getReceipt } from "../../features/refunds/operations/receipts.ts";
import { cancelRefund, readRefund } from "../../features/refunds/operations/refunds.ts";
import { nextToDecide } from "../../features/review/operations/inbox.ts";
import {
  acknowledgeRefund,
  approveRefund,
  checkRefund,
  rejectRefund,
  resolveRefund,
} from "../../features/review/operations/review.ts";
import { refundLess } from "../../features/review/operations/staff-refunds.ts";
import { ensurePermitted, type Operation } from "../../platform/operations/operation.ts";
import { action, type ConsoleApp, page, visitOf } from "../routing.tsx";
import { amountAboveZero } from "../ui/amount-box.ts";
import type { Typed, Visit } from "../visit.ts";
import { proofOfCheck } from "./outcome.tsx";
import { refundPage } from "./page.tsx";
import { receiptFileName } from "./receipt.tsx";
import { IN_TURN, pathWith } from "./turn.ts";

/** `turn` holds the query parameters of a reviewer who is working through the inbox, and is otherwise empty. */
type Act = (visit: Visit, input: Typed & { id: string }, turn: Record<string, string>) => Promise<string>;

const ACTED = { acted: "1" };

/** The next request that this reviewer can decide, if there is one. */
async function onwardFrom({ services, actor }: Visit, id: string): Promise<string | undefined> {
  const next = await nextToDecide(services, actor, { after: id });
  return next && next !== id ? pathWith(next, { ...IN_TURN, previous: id }) : undefined;
}

function staying(operation: Operation<unknown>): Act {
  return async ({ services, actor }, input, turn) => {
    await operation(services, actor, input);
    return pathWith(input.id, { ...turn, ...ACTED });
  };
}

function movingOn(operation: Operation<unknown>): Act {
  return async (visit, input, turn) => {
    const here = await staying(operation)(visit, input, turn);
    if (!turn.next) return here;
    return (await onwardFrom(visit, input.id)) ?? `${visit.base}?${new URLSearchParams({ previous: input.id })}`;
  };
}

const less: Act = async ({ services, actor }, typed, turn) => {
  ensurePermitted(actor, ["approver"]);
  const { id, digest, message, note, cancelSubscription } = typed;
  const { currency } = (await readRefund(services, actor, id)).refund;
  const amountMinor = amountAboveZero(typed, currency, "To refund nothing, reject the request.");
  const { refund } = await refundLess(services, actor, { id, digest, amountMinor, cancelSubscription, message, note });
  return pathWith(refund.replacedBy ?? refund.id, { ...turn, ...ACTED });
};

const check: Act = async (visit, input, turn) => {
  const { wasRead } = await checkRefund(visit.services, visit.actor, input);
  return pathWith(input.id, wasRead ? { ...turn, checked: proofOfCheck(visit, input.id, visit.services.now()) } : turn);
};

const ACTS: Record<string, Act> = {
  approve: movingOn(approveRefund),
  reject: movingOn(rejectRefund),
  less,
  check,
  ask: staying(askQuestion),
  comment: staying(addComment),
  cancel: staying(cancelRefund),
  resolve: staying(resolveRefund),
  acknowledge: staying(acknowledgeRefund),
};

export function refundRoutes(app: ConsoleApp): void {
  page(app, "/refunds/:refundId", refundPage);
  app.get("/refunds/:refundId/next", async (context) => {
    const visit = await visitOf(context);
    return context.redirect((await onwardFrom(visit, context.req.param("refundId"))) ?? visit.base, 303);
  });
  app.get("/refunds/:refundId/receipt", async (context) => {
    const { services, actor, params } = await visitOf(context);
    const { receipt } = await getReceipt(services, actor, { id: params.refundId });
    return context.body(receipt, 200, {
      "Content-Type": "application/jose",
      "Content-Disposition": `attachment; filename="${receiptFileName(params.refundId ?? "")}"`,
    });
  });
  for (const [verb, act] of Object.entries(ACTS)) {
    action(app, `/refunds/:refundId/${verb}`, refundPage, (visit, { next, ...typed }) =>
      act(visit, { ...typed, id: visit.params.refundId ?? "" }, next ? IN_TURN : {}),
    );
  }
}
