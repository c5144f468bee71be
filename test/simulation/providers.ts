/** The two stand-ins behind one face, for the actions to drive and the checker to read. */
import { DAY_MS, HOUR_MS } from "../../src/core/calendar.ts";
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

export const stripe = {
  name: "stripe",
  currency: "usd",
  faults: STRIPE_FAULTS,
  /** Whether every refund that it makes can be found by reading. */
  showsEverything: true,
  async prepare(world) {
    world.stripe.laterMs = world.pick([5000, 2 * HOUR_MS]);
    if (world.random() < 0.1) await world.coverWholeAccounts();
  },
  pay: (world) => world.pay(),
  refundsOf: (world, payment): Made[] =>
    world.stripe.refundsOf(payment).map(({ id, metadata, amount, status }) => ({
      id,
      ours: metadata.refundgate_id,
      amount,
      state: { succeeded: "succeeded", failed: "failed", canceled: "failed" }[status] ?? "pending",
    })),
  termsOf(body: string) {
    const form = new URLSearchParams(body);
    return { amount: Number(form.get("amount")), charge: form.get("charge") };
  },
  /** Whether this answer says that the send made no refund. */
  madeNothing: async (response: Response) => response.status >= 400 && response.status < 500 && response.status !== 409,
};

export const clip: typeof stripe = {
  name: "clip",
  currency: "mxn",
  faults: CLIP_FAULTS,
  showsEverything: false,
  async prepare(world) {
    if (world.random() < 0.5) await world.useLiveClip();
  },
  pay(world) {
    const kind = world.vars.PROVIDER_CLIP.startsWith("test_") ? "checkout" : world.pick(["checkout", "terminal"]);
    return world.payWithClip(10_000, { kind, created: world.now - world.pick([0, 2 * DAY_MS]) });
  },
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
  async madeNothing(response) {
    const text = await response.clone().text();
    return text.includes('"declined"') || (response.status >= 400 && response.status < 500 && !text.includes("AI1807"));
  },
};

/** Most switches keep their default, so that refunds still get through, and each value turns up in many histories. */
export function flipClipSwitches(world) {
  for (const [name, values] of Object.entries(CLIP_SWITCHES)) {
    if (world.random() < 0.2) world.clip.switches[name] = world.pick(values);
  }
}
