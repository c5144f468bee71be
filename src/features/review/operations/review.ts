import { type PasskeyStatus, passkeyStatus, requiresPasskey } from "../../../core/passkeys.ts";
import { type CustomerHistory, historyOf } from "../../../core/payment/customer-history.ts";
import type { Payment } from "../../../core/payment/payment.ts";
import { isMessage } from "../../../core/refund/discussion.ts";
import { type Judgement, judge } from "../../../core/refund/judgement.ts";
import type { Existing } from "../../../core/refund/machine/types.ts";
import { type RefundEvent, type Sibling, type Status, statusAt } from "../../../core/refund/refund.ts";
import { REFUND_NOT_FOUND, Refused } from "../../../core/refusal.ts";
import { addDays, localDay, startOfDay } from "../../../core/time/calendar.ts";
import { listsOf } from "../../../platform/database/paging.ts";
import { listAgentNames } from "../../../platform/database/policy.ts";
import { periodsAt } from "../../../platform/database/usage.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type MemberActor, operation, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { listPasskeys } from "../../auth/queries/passkeys.ts";
import { listCustomerPayments } from "../../payments/queries/customer-history.ts";
import { searchPayments } from "../../payments/queries/search.ts";
import { toDecisionContext, withErasedRefunds } from "../../refunds/context.ts";
import { command, readRefund, refundId } from "../../refunds/operations/refunds.ts";
import { lookNow } from "../../refunds/provider-reads.ts";
import { readContext } from "../../refunds/queries/context.ts";
import { findReplacedId } from "../../refunds/queries/replaced.ts";
import { listEvents } from "../../refunds/queries/search.ts";
import { refuseIfDecidedBefore } from "../repeated-decisions.ts";

export interface Review extends Existing, Judgement {
  now: number;
  status: Status;
  events: RefundEvent[];
  /** The events that are questions, notes or comments. */
  messages: RefundEvent[];
  /** Read only if an agent other than the requester has added a note. */
  agentNames: { id: string; name: string }[];
  /** Payments of the same amount on the same day, where this one has no customer or order to tell it by. */
  lookalikes: Payment[];
  customerHistory: CustomerHistory;
  /** The larger request in whose place this one was made. */
  original: Sibling | undefined;
  /** Who gave a vote in this round of review that no longer counts. */
  lapsedVotes: string[];
  /** The reader's. Null where approving needs no passkey. */
  passkeyStatus: PasskeyStatus | null;
}

const MAX_LOOKALIKES = 5;

async function findLookalikes(services: Services, actor: MemberActor, payment: Payment): Promise<Payment[]> {
  if (payment.customerName || payment.customerEmail || payment.orderId) return [];
  const { timeZone } = actor.workspace;
  const { amountMinor, currency } = payment;
  const day = localDay(payment.paidAt, timeZone);
  const sameDay = { from: startOfDay(day, timeZone), to: startOfDay(addDays(day, 1), timeZone), limit: MAX_LOOKALIKES };
  const found = await services.ledger.batch(searchPayments(scopeOf(actor), { ...sameDay, amountMinor, currency }));
  return listsOf(found)
    .flat()
    .flatMap((record) => (record.payment.id === payment.id ? [] : record.payment));
}

/** From the events, because the next vote overwrites those that had lapsed. */
function lapsedVotesOf(events: RefundEvent[], { votes }: Judgement): string[] {
  const round = events.slice(events.findLastIndex(({ type }) => type === "returned") + 1);
  const voters = round.flatMap(({ type, actor }) => (type === "voted" && actor ? actor : []));
  return [...new Set(voters)].filter((voter) => !votes.includes(voter));
}

export const getReview = readOperation({
  allow: ["viewer"],
  input: { id: refundId },
  async run(services, actor, { id }): Promise<Review> {
    const now = services.now();
    const periods = periodsAt(actor.workspace.timeZone, now);
    const key = { refundId: id, paymentId: null, scope: scopeOf(actor), agentId: null, periods };
    const [stored, events, customerPayments, originalId, passkeys] = await services.ledger.batch([
      readContext(key),
      listEvents(id),
      listCustomerPayments(key.scope, { refundId: id }),
      findReplacedId(id),
      listPasskeys([actor.email]),
    ]);
    if (!stored?.refund || !stored.isInScope) throw Refused.from(REFUND_NOT_FOUND);

    const { refund, payment } = stored;
    const context = { ...toDecisionContext(services, await withErasedRefunds(services, stored)), refund };
    const status = statusAt(refund, now);
    const lookalikes = status === "awaiting_approval" ? await findLookalikes(services, actor, payment) : [];
    const customerHistory = historyOf(customerPayments, now);
    const judgement = judge(context, refund, now);
    const hasOthersNote = events.some((event) => event.type === "note_added" && event.actor !== refund.agentId);
    const agentNames = hasOthersNote ? await services.ledger.run(listAgentNames(actor.workspace.id)) : [];
    const needsPasskey = requiresPasskey(services.settings.requirePasskeys, actor.workspace.mode);
    return {
      ...context,
      ...judgement,
      original: context.siblings.find((sibling) => sibling.id === originalId),
      lapsedVotes: status === "awaiting_approval" ? lapsedVotesOf(events, judgement) : [],
      passkeyStatus: needsPasskey ? passkeyStatus(passkeys, services.settings.hostname, now) : null,
      now,
      status,
      events,
      messages: events.filter(isMessage),
      agentNames,
      lookalikes,
      customerHistory,
    };
  },
});

export const approveRefund = operation({
  allow: ["approver"],
  input: { id: refundId, digest: fields.text(100) },
  run: (services, actor, { id, digest }) =>
    command(services, actor, id, { type: "approve", email: actor.email, digest }),
});

export const rejectRefund = operation({
  allow: ["approver"],
  exemption: () => "reject",
  input: {
    id: refundId,
    digest: fields.text(100).optional(),
    message: fields.text(500).optional(),
    note: fields.text(500).optional(),
  },
  async run(services, actor, { id, digest, message = null, note }) {
    const press = { email: actor.email, staffNote: note };
    const outcome = await command(services, actor, id, { type: "reject", note: message, digest, ...press });
    return refuseIfDecidedBefore(services, outcome, { type: "rejected", ...press });
  },
});

export const resolveRefund = operation({
  allow: ["admin"],
  input: {
    id: refundId,
    outcome: fields.choice(["refunded", "not_refunded"]),
    note: fields.text(500, "must say what you checked, in at most 500 characters."),
    providerRefundId: fields.text(100).optional(),
  },
  async run(services, actor, { id, outcome, note, providerRefundId = null }) {
    const resolved = await command(services, actor, id, {
      type: "resolve",
      email: actor.email,
      refunded: outcome === "refunded",
      note,
      providerRefundId,
    });
    return refuseIfDecidedBefore(services, resolved, { type: "resolved", email: actor.email, staffNote: note });
  },
});

export const acknowledgeRefund = operation({
  allow: ["admin"],
  input: { id: refundId },
  run: (services, actor, { id }) => command(services, actor, id, { type: "acknowledge", email: actor.email }),
});

export const checkRefund = operation({
  allow: ["approver"],
  exemption: () => "check_now",
  input: { id: refundId },
  async run(services, actor, { id }): Promise<{ wasRead: boolean }> {
    await readRefund(services, actor, id);
    return { wasRead: await lookNow(services, id) };
  },
});
