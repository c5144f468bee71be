import { refundPath } from "../../core/paths.ts";
import { getReceipt } from "../../operations/evidence.ts";
import { getInbox } from "../../operations/inbox.ts";
import type { Operation } from "../../operations/operation.ts";
import { cancelRefund } from "../../operations/refunds.ts";
import { acknowledgeRefund, approveRefund, checkRefund, rejectRefund, resolveRefund } from "../../operations/review.ts";
import { action, type ConsoleApp, page, visitOf } from "../routing.tsx";
import type { Visit } from "../visit.ts";
import { refundPage } from "./page.tsx";

const ACTIONS: Record<string, { operation: Operation<unknown>; done: string }> = {
  approve: { operation: approveRefund, done: "approved" },
  reject: { operation: rejectRefund, done: "rejected" },
  cancel: { operation: cancelRefund, done: "canceled" },
  check: { operation: checkRefund, done: "checked" },
  resolve: { operation: resolveRefund, done: "resolved" },
  acknowledge: { operation: acknowledgeRefund, done: "saved" },
};

async function nextForReview({ services, actor, base }: Visit, done: string): Promise<string> {
  const { awaiting } = await getInbox(services, actor);
  const next = awaiting.find(({ judgement }) => !judgement.votes.includes(actor.email));
  return next ? `${refundPath(next.refund.id)}?next=1&done=${done}_previous` : `${base}?done=${done}`;
}

export function refundRoutes(app: ConsoleApp): void {
  page(app, "/refunds/:refundId", refundPage);
  app.get("/refunds/:refundId/receipt", async (context) => {
    const { services, actor, params } = await visitOf(context);
    const { receipt } = await getReceipt(services, actor, { id: params.refundId });
    return context.body(receipt, 200, {
      "Content-Type": "application/jose",
      "Content-Disposition": `attachment; filename="${params.refundId}.jws"`,
    });
  });
  for (const [verb, { operation, done }] of Object.entries(ACTIONS)) {
    action(app, `/refunds/:refundId/${verb}`, refundPage, async (visit, { next, ...typed }) => {
      const id = visit.params.refundId ?? "";
      await operation(visit.services, visit.actor, { ...typed, id });
      return next ? nextForReview(visit, done) : `${refundPath(id)}?done=${done}`;
    });
  }
}
