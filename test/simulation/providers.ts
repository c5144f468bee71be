/** The two stand-ins behind one face, for the actions to drive and the checker to read. */
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { CLIP_FAULTS, CLIP_SWITCHES } from "../../src/sandbox/clip/stand-in.ts";
import { STRIPE_FAULTS } from "../../src/sandbox/stripe/stand-in.ts";

/** A refund as the provider really has it. `ours` is the id of the request that made it. */
export interface Made {
  id: string;
  ours: string | undefined;
  amount: number;
  state: "succeeded" | "pending" | "failed";
  sharesPaymentId?: boolean;
}

/** What one answer on the wire said of a payment. */
export interface Shown {
  /** One of the provider's ids for the payment. */
  name: string;
  /** Null where the provider does not say. */
  refundedMinor: number | null;
  /** Listed refunds, open or paid, that are not ours. */
  outside: { id: string; amount: number }[];
  hasFailedOutside?: boolean;
  isDisputed: boolean;
}

const stateOf = (status: string): Made["state"] =>
  ({ succeeded: "succeeded", failed: "failed", canceled: "failed" })[status] ?? "pending";

/** A renewal of the customer's subscription, or a new one, whose items may bill at different intervals. */
function someSubscription(world, shop, email: string) {
  const earlier = shop.sales.find((sale) => sale.subscriptionId && sale.buyer === email);
  if (earlier && world.random() < 0.5) return { subscription: earlier.subscriptionId };
  const periodEnds = world.pick([[20], [90], [90, 300]]).map((days) => Math.floor((world.now + days * DAY_MS) / 1000));
  return { customer: { email }, subscription: { periodEnds, hasSchedule: world.random() < 0.1 } };
}

export const stripe = {
  name: "stripe",
  faults: STRIPE_FAULTS,
  /** Whether every refund that it makes can be found by reading. */
  showsEverything: true,
  async prepare(world) {
    world.stripe.laterMs = world.pick([5000, 2 * HOUR_MS]);
    for (const part of Object.keys(world.stripe.lags)) world.stripe.lags[part] = world.random() < 0.1 ? 8000 : 0;
    if (world.random() < 0.1) await world.coverWholeAccounts();
  },
  pay(world, shop, { amount, currency, orderId, email, paidAt }): object {
    const payment = { amount, currency, email, created: paidAt, metadata: { order_id: orderId } };
    const billing = world.hasSubscriptions && world.random() < 0.85 ? someSubscription(world, shop, email) : {};
    const { paymentIntentId, chargeId, invoiceId, subscriptionId } = world.stripe.createPayment(shop.key, {
      ...payment,
      ...billing,
    });
    return { id: paymentIntentId, names: [paymentIntentId, chargeId], showsRefunds: true, invoiceId, subscriptionId };
  },
  shownIn: (body): Shown[] =>
    (body.data ?? [body.latest_charge ?? body])
      .filter(({ object }) => object === "charge")
      .map(({ id, amount_refunded, refunds, disputed }) => ({
        name: id,
        refundedMinor: amount_refunded,
        outside: (refunds?.data ?? []).filter(
          (made) => !made.metadata.refundgate_id && stateOf(made.status) !== "failed",
        ),
        hasFailedOutside: refunds?.data.some((made) => !made.metadata.refundgate_id && made.status === "failed"),
        isDisputed: disputed,
      })),
  refundsOf: (world, payment): Made[] =>
    world.stripe.refundsOf(payment).map(({ id, metadata, amount, status }) => ({
      id,
      ours: metadata.refundgate_id,
      amount,
      state: stateOf(status),
    })),
  termsOf(body: string) {
    const form = new URLSearchParams(body);
    return { amount: Number(form.get("amount")), charge: form.get("charge") };
  },
  /** Whether this answer says that the send made no refund. */
  madeNothing: (status: number, _text: string) => status >= 400 && status < 500 && status !== 409,
  /** A refusal with no code may follow a refund all the same. */
  needsLookup: (status: number, text: string) => status === 400 && !JSON.parse(text).error.code,
};

export const clip: typeof stripe = {
  name: "clip",
  faults: CLIP_FAULTS,
  showsEverything: false,
  async prepare(world) {
    if (world.random() < 0.5) await world.useLiveClip();
  },
  pay(world, _shop, { amount, orderId, email, paidAt }) {
    const kind = world.vars.PROVIDER_CLIP.startsWith("test_") ? "checkout" : world.pick(["checkout", "terminal"]);
    const payment = { kind, amountMinor: amount, reference: orderId, customer: { email }, created: paidAt };
    const { transactionId, receiptNo } = world.clip.createPayment(world.vars.PROVIDER_CLIP, payment);
    world.transactionIds.push(transactionId);
    const names = [transactionId, receiptNo];
    // A terminal's payment is known only by its receipt, which names no customer and no refund.
    if (kind === "terminal") return { id: receiptNo, names, email: null, showsRefunds: false };
    return { id: transactionId, names, showsRefunds: true };
  },
  shownIn: (body) =>
    (body.results ?? body.items ?? [body.item ?? body]).map(({ receipt_no, amount_refunded }) => ({
      name: receipt_no,
      refundedMinor: amount_refunded === undefined ? null : Math.round(amount_refunded * 100),
      outside: [],
      isDisputed: false,
    })),
  refundsOf: (world, payment) =>
    world.clip.refundsOf(payment).map(({ id, reason, amountMinor, status }) => ({
      id,
      ours: /rf_\w+/.exec(reason)?.[0],
      amount: amountMinor,
      sharesPaymentId: world.transactionIds.includes(id),
      state: status === "approved" ? "succeeded" : "failed",
    })),
  termsOf(body) {
    const { amount, reference } = JSON.parse(body);
    return { amount: Math.round(amount * 100), charge: reference.id };
  },
  madeNothing: (status, text) =>
    text.includes('"declined"') || (status >= 400 && status < 500 && !text.includes("AI1807")),
  needsLookup: () => false,
};

/** Most switches keep their default, so that refunds still get through, and each value turns up in many histories. */
export function flipClipSwitches(world) {
  for (const [name, values] of Object.entries(CLIP_SWITCHES)) {
    if (world.random() < 0.2) world.clip.switches[name] = world.pick(values);
  }
}
