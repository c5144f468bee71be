import type Stripe from "stripe";
import type { Bank } from "./bank.ts";
import { below, chargeView, paymentIntentView, refundView } from "./expand.ts";
import type { FaultEffect } from "./faults.ts";
import type { Caller } from "./keys.ts";
import { captureTransaction, disputeObjects, eventObject, listObject } from "./objects.ts";
import { missing, type Params } from "./params.ts";
import { EVENT_TYPES, type EventRecord, type PaymentRecord, type RefundRecord, scopeName } from "./records.ts";
import { BadParameter, errorReply, noSuch, ok, Refusal, type Reply } from "./replies.ts";
import type { Store } from "./store.ts";
import { type Position, pageOf, type Timeline } from "./timeline.ts";

export type ApiCall = Caller & {
  bank: Bank;
  store: Store;
  path: string;
  /** The id in the path, if it has one. */
  id: string;
  params: Params;
  idempotencyKey?: string;
  /** The `Stripe-Version` header. */
  version?: string;
  fault?: FaultEffect;
};
export type Endpoint = { params: readonly string[]; run(call: ApiCall): Reply };

export const CARDS = [
  "pm_card_visa",
  "pm_card_mastercard",
  "pm_card_chargeDeclined",
  "pm_card_pendingRefund",
  "pm_card_refundFail",
  "pm_card_createDispute",
] as const;
const RELEASE_IS_NO_REFUND_SINCE = "2025-03-31";
const EVENT_HISTORY_SECONDS = 30 * 86_400;

export function visiblePayment({ store, scope }: ApiCall, id: string): PaymentRecord | undefined {
  const payment = store.payments.get(id);
  return payment && scopeName(payment.scope) === scopeName(scope) ? payment : undefined;
}

function findPayment(call: ApiCall, kind: "charge" | "payment_intent", id = call.id, param = "id"): PaymentRecord {
  const payment = visiblePayment(call, id);
  if (!payment || id !== (kind === "charge" ? payment.chargeId : payment.id)) throw noSuch(kind, id, param);
  return payment;
}

function namedPayment(call: ApiCall): PaymentRecord | undefined {
  const [first, second] = (["charge", "payment_intent"] as const).flatMap((kind) => {
    const id = call.params.text(kind);
    return id === undefined ? [] : [findPayment(call, kind, id, kind)];
  });
  if (second && second !== first) throw new BadParameter("charge", "The charge belongs to another payment_intent.");
  return first;
}

function findRefund(call: ApiCall): RefundRecord {
  const refund = call.store.refund(call.id);
  if (!visiblePayment(call, refund.paymentId)) throw noSuch("refund", call.id);
  return refund;
}

const refundReply = ({ store, params }: ApiCall, refund: RefundRecord): Reply =>
  ok(refundView(store, refund, params.list("expand")));
const intentReply = ({ store, params }: ApiCall, payment: PaymentRecord): Reply =>
  ok(paymentIntentView(store, payment, params.list("expand")));

export function listReply(
  { store, params, path }: ApiCall,
  timelines: (Timeline | undefined)[],
  view: (id: string, expand: string[]) => object,
  { earliest = 0, latest = Infinity } = {},
): Reply {
  const cursor = (name: string): Position | undefined => {
    const id = params.text(name);
    if (id !== undefined && !store.positions.has(id)) throw noSuch("object", id, name);
    return id === undefined ? undefined : store.positions.get(id);
  };
  const created = (suffix: string, otherwise: number): number =>
    params.integer(`created${suffix}`, Number.MIN_SAFE_INTEGER) ?? otherwise;
  const { ids, hasMore } = pageOf(timelines, {
    from: Math.max(earliest, created("", 0), created("[gte]", 0), created("[gt]", -1) + 1),
    to: Math.min(latest, created("", Infinity), created("[lte]", Infinity), created("[lt]", Infinity) - 1),
    limit: params.integer("limit", 1, 100) ?? 10,
    after: cursor("starting_after"),
    before: cursor("ending_before"),
  });
  const expand = below(params.list("expand"), "data") ?? [];
  const data = ids.map((id) => view(id, expand));
  return ok(listObject(path, data, hasMore));
}

function createPaymentIntent(call: ApiCall): Reply {
  const { bank, params } = call;
  const currency = params.text("currency") ?? missing("currency");
  if (!/^[a-z]{3}$/i.test(currency)) throw new BadParameter("currency", `Invalid currency: ${currency}`);
  if (!params.flag("confirm")) throw new BadParameter("confirm", "The stand-in needs confirm=true.");
  const card = params.oneOf("payment_method", CARDS);
  const captureMethod = params.oneOf("capture_method", ["automatic", "automatic_async", "manual"]);
  const payment = bank.pay(call.scope, {
    amount: params.amount("amount") ?? missing("amount"),
    currency,
    name: params.text("shipping[name]"),
    email: params.text("receipt_email"),
    metadata: params.metadata(),
    captured: captureMethod === "manual" ? 0 : undefined,
    failed: card === "pm_card_chargeDeclined",
    destination: params.text("transfer_data[destination]"),
    applicationFee: params.integer("application_fee_amount"),
    paymentMethod: card,
    customer: params.text("customer"),
    description: params.text("description"),
  });
  if (card === "pm_card_createDispute") bank.dispute(payment, false);
  if (!payment.failed) return intentReply(call, call.store.payment(payment.id));
  const declined = { charge: payment.chargeId, payment_intent: paymentIntentView(call.store, payment, []) };
  return errorReply(402, { type: "card_error", code: "card_declined", message: "The card was declined.", ...declined });
}

function capturePaymentIntent(call: ApiCall): Reply {
  const amount = call.params.amount("amount_to_capture");
  const style = call.version && call.version < RELEASE_IS_NO_REFUND_SINCE ? "listed" : undefined;
  return intentReply(call, call.bank.capture(findPayment(call, "payment_intent"), amount, style));
}

function createRefund(call: ApiCall): Reply {
  const { bank, params, fault } = call;
  const order = {
    amount: params.amount("amount"),
    reason: params.oneOf("reason", ["duplicate", "fraudulent", "requested_by_customer"]),
    metadata: params.metadata(),
    reverseTransfer: params.flag("reverse_transfer"),
    instructionsEmail: params.text("instructions_email"),
    idempotencyKey: call.idempotencyKey,
    paymentId: (namedPayment(call) ?? missing("payment_intent")).id,
  };
  return fault?.run ? fault.run(bank, order) : refundReply(call, bank.refund(order, fault?.course));
}

function updateRefund(call: ApiCall): Reply {
  const refund = findRefund(call);
  return refundReply(call, call.bank.update({ ...refund, metadata: call.params.metadata(refund.metadata) }));
}

function cancelRefund(call: ApiCall): Reply {
  const refund = findRefund(call);
  if (refund.status !== "requires_action") {
    throw new Refusal(400, { message: `A refund that is ${refund.status} cannot be canceled.` });
  }
  return refundReply(call, call.bank.setStatus(refund, "canceled"));
}

function listRefunds(call: ApiCall): Reply {
  const { store } = call;
  const payment = namedPayment(call);
  const timeline = payment ? store.refundTimeline(payment) : store.timeline(call.scope, "refunds");
  const view = (id: string, expand: string[]): object => refundView(store, store.refund(id), expand);
  return listReply(call, [timeline], view, { latest: store.shownUntil("refundList") });
}

function listDisputes(call: ApiCall): Reply {
  const { store, params } = call;
  const named = namedPayment(call);
  const payments = named
    ? [named]
    : (store.timeline(call.scope, "charges")?.ids() ?? []).map((id) => store.payment(id));
  const shown = payments.filter(({ dispute }) => dispute && dispute.created <= store.shownUntil("disputeList"));
  const limit = params.integer("limit", 1, 100) ?? 10;
  return ok(listObject(call.path, shown.slice(-limit).reverse().flatMap(disputeObjects), shown.length > limit));
}

function listCharges(call: ApiCall): Reply {
  const { store } = call;
  return listReply(call, [store.timeline(call.scope, "charges")], (id, expand) =>
    chargeView(store, store.payment(id), expand),
  );
}

/** Only those of captures. */
function listCaptures(call: ApiCall): Reply {
  const { store } = call;
  const captured = store.timeline(call.scope, "charges")?.filter((id) => store.payment(id).captured > 0);
  return listReply(call, [captured], (id) => ({ ...captureTransaction(store.payment(id)) }));
}

function listEvents(call: ApiCall): Reply {
  const { store, params } = call;
  const single = params.text("type");
  const wanted = single ? [single] : params.list("types");
  const types = EVENT_TYPES.filter((type) => wanted.length === 0 || wanted.includes(type));
  const timelines = types.map((type) => store.timeline(call.scope, type));
  const view = (id: string): object => eventObject(store.events.get(id) as EventRecord);
  return listReply(call, timelines, view, { earliest: store.seconds() - EVENT_HISTORY_SECONDS });
}

export const PAGING = ["created", "limit", "starting_after", "ending_before"];
const PAYMENT = ["charge", "payment_intent"];

export const ENDPOINTS: Record<string, Endpoint> = {
  "GET /v1/account": {
    params: [],
    run: ({ scope }) => ok({ id: scope.account, object: "account" } satisfies Partial<Stripe.Account>),
  },
  "POST /v1/payment_intents": {
    params: [
      ...["amount", "currency", "confirm", "receipt_email", "shipping", "metadata", "capture_method"],
      ...["transfer_data", "application_fee_amount", "payment_method", "customer", "description"],
      // Accepted without effect, because a confirmed payment at Stripe usually needs one of them.
      ...["automatic_payment_methods", "payment_method_types", "return_url", "off_session"],
    ],
    run: createPaymentIntent,
  },
  "POST /v1/payment_intents/:id/capture": { params: ["amount_to_capture"], run: capturePaymentIntent },
  "POST /v1/payment_intents/:id/cancel": {
    params: [],
    run: (call) => intentReply(call, call.bank.cancel(findPayment(call, "payment_intent"), "requested")),
  },
  "GET /v1/payment_intents": {
    params: ["created", "limit"],
    run: (call) =>
      listReply(call, [call.store.timeline(call.scope, "charges")], (id, expand) =>
        paymentIntentView(call.store, call.store.payment(id), expand),
      ),
  },
  "GET /v1/balance_transactions": { params: ["limit"], run: listCaptures },
  "GET /v1/payment_intents/:id": { params: [], run: (call) => intentReply(call, findPayment(call, "payment_intent")) },
  "GET /v1/charges": { params: PAGING, run: listCharges },
  "GET /v1/charges/:id": {
    params: [],
    run: (call) => ok(chargeView(call.store, findPayment(call, "charge"), call.params.list("expand"))),
  },
  "POST /v1/refunds": {
    params: [
      ...PAYMENT,
      ...["amount", "reason", "metadata", "reverse_transfer", "refund_application_fee", "instructions_email"],
    ],
    run: createRefund,
  },
  "GET /v1/refunds": { params: [...PAGING, ...PAYMENT], run: listRefunds },
  "GET /v1/refunds/:id": { params: [], run: (call) => refundReply(call, findRefund(call)) },
  "POST /v1/refunds/:id": { params: ["metadata"], run: updateRefund },
  "POST /v1/refunds/:id/cancel": { params: [], run: cancelRefund },
  "GET /v1/disputes": { params: ["limit", ...PAYMENT], run: listDisputes },
  "GET /v1/events": { params: [...PAGING, "type", "types"], run: listEvents },
};
