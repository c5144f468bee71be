/** Requesting and reading refunds. */

import * as z from "zod";
import { isRefundId, refundIdFor } from "../../../core/ids.ts";
import { hasRole } from "../../../core/policy/policy.ts";
import { CANCEL_TIMES, followUpsShownTo } from "../../../core/refund/follow-ups.ts";
import type { Command, RequestCommand } from "../../../core/refund/machine/types.ts";
import { REASONS, type RefundEvent } from "../../../core/refund/refund.ts";
import { isMade } from "../../../core/refund/subscription-words.ts";
import { REFUND_NOT_FOUND, Refused } from "../../../core/refusal.ts";
import { SECOND_MS } from "../../../core/time/calendar.ts";
import { logRefusal } from "../../../platform/database/audit.ts";
import { pick } from "../../../platform/database/fragments.ts";
import * as fields from "../../../platform/operations/fields.ts";
import {
  type Actor,
  type AgentActor,
  connectionInScope,
  invalid,
  isForCustomer,
  operation,
  readOperation,
  scopeOf,
} from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import type { Outcome } from "../../../platform/refund-object.ts";
import { logFailure, type Services } from "../../../platform/services.ts";
import { fetchUnseen } from "../../payments/on-demand.ts";
import { withPurchase } from "../../payments/purchase.ts";
import { withSubscriptionRead } from "../follow-ups/before-request.ts";
import { findRefundWithin, listEvents, type RefundRecord } from "../queries/search.ts";
import { unlessCrowded } from "../racing.ts";
import { eventView, refundView } from "../views.ts";
import { isAwaited, waitForChange } from "../waiting.ts";

export const MAX_WAIT_SECONDS = 25;
export const refundId = fields.text(100, "must be the id of a refund, which begins with rf_.");

export async function command(services: Services, actor: Actor, id: string, what: Command): Promise<Outcome> {
  if (!isRefundId(id)) throw Refused.from(REFUND_NOT_FOUND);
  const caller = {
    scope: scopeOf(actor),
    workspace: pick(actor.workspace, ["timeZone", "policyVersion"]),
    callerChecks: actor.callerChecks,
    ...(actor.kind === "member" && actor.passkey && { isSigned: true, passkey: actor.passkey }),
  };
  const reply = await services.refundObject(id).execute({ command: what, caller });
  if (reply.refusal) throw Refused.from(reply.refusal);
  return reply;
}

/** An agent reads no staff comment and no other agent's note, and nothing of a follow-up that is not shown to it. */
function eventsShownTo(actor: Actor, { refund, payment }: RefundRecord, events: RefundEvent[]): RefundEvent[] {
  if (actor.kind === "member") return events;
  const shown = followUpsShownTo(scopeOf(actor).customer, refund, payment).map(({ type }) => type);
  return events
    .filter(({ facts }) => !facts?.followUp || shown.includes(facts.followUp))
    .filter(({ type, actor: author }) => type !== "commented" && (type !== "note_added" || author === actor.agent.id));
}

/** Knowing an id grants nothing: a refund out of scope does not exist for this actor. */
export async function readRefund(
  services: Services,
  actor: Actor,
  id: string,
): Promise<RefundRecord & { events: RefundEvent[] }> {
  const [record, events] = await services.ledger.batch([findRefundWithin(scopeOf(actor), id), listEvents(id)]);
  if (!record) throw Refused.from(REFUND_NOT_FOUND);
  return { ...record, events: eventsShownTo(actor, record, events) };
}

export function commandRequest(services: Services, actor: Actor, request: RequestCommand): Promise<Outcome> {
  const confined = { ...request, customerKeys: scopeOf(actor).customer };
  return withSubscriptionRead(services, actor, request.submitted, () =>
    command(services, actor, request.refundId, confined),
  );
}

async function submit(services: Services, actor: AgentActor, request: RequestCommand): Promise<Outcome> {
  try {
    return await commandRequest(services, actor, request);
  } catch (error) {
    const isUnseen = error instanceof Refused && error.refusal.code === "payment_not_found";
    const name = request.submitted.paymentId;
    const found = isUnseen && (await fetchUnseen(services, actor, scopeOf(actor), name));
    if (!found) throw error;
    // The ledger does not find a payment by its Checkout Session's or its invoice's id.
    const paymentId = found.payment.labels?.references.includes(name) ? found.payment.id : name;
    return commandRequest(services, actor, { ...request, submitted: { ...request.submitted, paymentId } });
  }
}

async function auditRefusal(
  services: Services,
  actor: AgentActor,
  request: RequestCommand,
  { refusal }: Refused,
): Promise<void> {
  const { note: _note, isVouchedFor: _vouched, ...terms } = request.submitted;
  const after = { requestKey: request.requestKey, ...terms, detail: refusal.detail };
  const entry = {
    workspaceId: actor.workspace.id,
    at: services.now(),
    actor: actor.agent.id,
    action: refusal.code,
    after,
  };
  await services.ledger.run(logRefusal(entry)).catch((error: unknown) => logFailure(services, "audit.failed", error));
}

export const requestFields = {
  paymentId: fields.paymentId.describe("The payment's id, ours or the provider's. Never guess it."),
  requestKey: fields.requestKey.describe("Names this one refund for ever. The same key never refunds twice."),
  amountMinor: fields.amountMinor
    .optional()
    .describe("The exact amount in minor units: 2500 for $25.00, 500 for ¥500. Give this or full."),
  full: fields.truth.optional().describe("True refunds all that remains. Give this or amountMinor."),
  currency: fields.currency
    .optional()
    .describe('The currency that the user meant, such as "usd". It must be the payment\'s.'),
  reason: fields.choice(REASONS).optional(),
  cancelSubscription: fields
    .choice(CANCEL_TIMES)
    .optional()
    .describe(
      "Also cancels the payment's subscription, once a person has approved and the provider has accepted the refund.",
    ),
  note: z
    .string({ error: "must be text." })
    .max(500, { error: fields.tooLong(500) })
    .optional()
    .describe("Why, for the reviewer."),
  reference: fields.text(200).optional().describe("The ticket's id or address."),
};

type RequestInput = z.output<z.ZodObject<typeof requestFields>>;

/** Stores the request, or finds the one that its key already names. */
export async function acceptRequest(services: Services, actor: AgentActor, input: RequestInput): Promise<Outcome> {
  const { paymentId, requestKey, amountMinor = null, currency = null, reason = null, note = null, full } = input;
  if (amountMinor === null && !full) {
    throw invalid("amountMinor", "or full: true is required. If the user did not say how much, ask them.");
  }
  if (amountMinor !== null && full) throw invalid("amountMinor", "and full cannot both be given. Send one of them.");
  // The answer needs it, and a missing setting must refuse before anything is stored.
  services.settings.origin("PUBLIC_URL");

  const request: RequestCommand = {
    type: "request",
    refundId: refundIdFor(actor.workspace.id, requestKey),
    requestKey,
    reference: input.reference ?? null,
    submitted: {
      paymentId,
      amountMinor,
      currency,
      reason,
      note,
      cancelSubscription: input.cancelSubscription,
      isVouchedFor: isForCustomer(actor) || undefined,
    },
    agentId: actor.agent.id,
  };
  try {
    return await unlessCrowded(request, services.now(), () => submit(services, actor, request));
  } catch (error) {
    if (error instanceof Refused && error.refusal.code !== "busy") await auditRefusal(services, actor, request, error);
    throw error;
  }
}

export function requestedView(
  services: Services,
  actor: AgentActor,
  outcome: Outcome,
  requestKey: string,
): Wire.RequestedRefund {
  const view = refundView(services, actor, outcome);
  if (outcome.changed) return { ...view, replayed: false };
  return {
    ...view,
    requestKey,
    replayed: true,
    nextStep: `This requestKey was used before, so no new refund was made. ${view.nextStep}`,
  };
}

export const requestRefund = operation({
  allow: ["agent"],
  input: requestFields,
  async run(services, actor, input): Promise<Wire.RequestedRefund> {
    return requestedView(services, actor, await acceptRequest(services, actor, input), input.requestKey);
  },
});

/** The answer about a refund that was made must say that a subscription goes on. Only an invoice's payment can have one. */
export async function withSubscriptionShown(
  services: Services,
  actor: Actor,
  { refund, payment }: RefundRecord,
): Promise<RefundRecord> {
  if (!isMade(refund) || !payment.labels?.invoiceNumber) return { refund, payment };
  return { refund, payment: await withPurchase(services, connectionInScope(actor, refund.connectionId), payment) };
}

export const getRefund = readOperation({
  allow: ["agent", "viewer"],
  input: {
    id: refundId,
    wait: fields
      .integer(0, MAX_WAIT_SECONDS)
      .optional()
      .describe("Seconds to wait for a change. A settled refund returns at once, unless a follow-up is under way."),
  },
  async run(services, actor, { id, wait }): Promise<Wire.RefundWithEvents> {
    let record = await readRefund(services, actor, id);
    if (wait && isAwaited(record.refund, services.now())) {
      await waitForChange(services, record.refund, wait * SECOND_MS);
      record = await readRefund(services, actor, id);
    }
    return {
      ...refundView(services, actor, await withSubscriptionShown(services, actor, record)),
      events: record.events.map((event) => eventView(actor, record.refund, event)),
    };
  },
});

export const cancelRefund = operation({
  allow: ["agent", "approver"],
  exemption: () => "cancel",
  input: { id: refundId },
  async run(services, actor, { id }): Promise<Wire.Refund> {
    const canceler = actor.kind === "member" ? actor.email : actor.agent.id;
    if (actor.kind !== "member" || !hasRole(actor.role, "admin")) {
      const { refund } = await readRefund(services, actor, id);
      if (canceler !== (refund.madeBy ?? refund.agentId)) {
        throw Refused.from({ reason: "caller", problem: "not_the_requester" });
      }
    }
    return refundView(services, actor, await command(services, actor, id, { type: "cancel", actor: canceler }));
  },
});
