/** The other payments of an order, and possible double charges. */
import { beforeEach, describe, expect, it } from "vitest";
import { MAX_LIST_LENGTH } from "../../src/core/payment/payment.ts";
import { MAX_RELATED_READS } from "../../src/core/refund/related-payments.ts";
import { rulingWords } from "../../src/core/refund/words.ts";
import { DAY_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER, type World } from "../support/world.ts";

const APPROVER = "approver@sample.example";
const ORDER = { metadata: { order_id: "A-7" } };
const UNCHECKED = { code: "cannot_see", what: "related_payments" };

let world: World;
const review = (id) => world.as(OWNER, getReview, { id });
const nameOrder = (providerPaymentId) => world.as("agt_recorder", recordPayment, { providerPaymentId, orderId: "A-7" });

async function payOrder(count, amountMinor = 1000) {
  const payments = [];
  for (let made = 0; made < count; made++) {
    payments.push(await world.pay(amountMinor, ORDER));
    world.now += MINUTE_MS;
  }
  return payments;
}

beforeEach(async () => {
  world = await newWorld();
  await world.as(OWNER, addLimit, { amountMinor: 5_000_000, currency: "usd", period: "day" });
  const tiers = { byRuleUpToMinor: 5000, twoApproversAboveMinor: 50_000, refuseAboveMinor: 55_000 };
  await world.as(OWNER, saveRule, { currency: "usd", ...tiers });
  await world.as(OWNER, saveMember, { email: APPROVER, role: "approver", ceilings: { usd: 45_000 } });
});

describe("an order paid as $200 and $400", () => {
  async function requestBoth(first = {}, second = {}) {
    const small = await world.request(await world.pay(20_000, { ...ORDER, ...first }), 20_000);
    const large = await world.request(await world.pay(40_000, { ...ORDER, ...second }), 40_000);
    return { small, large };
  }

  it("needs two approvers for $600, and is not refused, since that tier is per payment", async () => {
    for (const { id } of Object.values(await requestBoth())) {
      const { votesNeeded, approvers, ruling, blocker } = await review(id);
      expect({ votesNeeded, approvers, blocker }).toEqual({ votesNeeded: 2, approvers: [OWNER], blocker: null });
      expect(rulingWords(ruling, "usd")).toBe("Two approvers above $500.00 per order");
      await world.approve(id);
    }
    await world.drain();
    expect(world.posts()).toEqual([]);
  });

  it("counts a refund made directly in Stripe", async () => {
    world.stripe.refundOutside(await world.pay(20_000, ORDER), 20_000);
    await world.drain();
    const { id } = await world.request(await world.pay(40_000, ORDER), 40_000);
    expect((await review(id)).votesNeeded).toBe(2);
  });

  it("does not count a rejected request", async () => {
    const { small, large } = await requestBoth();
    await world.as(OWNER, rejectRefund, { id: small.id });
    expect(await review(large.id)).toMatchObject({ votesNeeded: 1, approvers: [OWNER, APPROVER] });
  });

  it.each([
    ["in another currency", 1, { currency: "mxn" }, {}],
    ["by another customer", 1, { email: "a@sample.example" }, { email: "b@sample.example" }],
    ["by the same customer", 2, { email: "a@sample.example" }, { email: "A@sample.example" }],
    ["by a customer who is not named", 2, {}, { email: "b@sample.example" }],
  ])("with the other part paid %s needs %i", async (_name, votesNeeded, first, second) => {
    const { large } = await requestBoth(first, second);
    expect((await review(large.id)).votesNeeded).toBe(votesNeeded);
  });
});

describe("the reason duplicate", () => {
  const email = "jo@sample.example";
  const ask = (paymentId) =>
    world.as(AGENTS[0], requestRefund, { paymentId, amountMinor: 3900, reason: "duplicate", requestKey: "twice" });

  it.each([
    ["one payment", async () => {}],
    ["another amount for the order", () => world.pay(1000, { email, ...ORDER })],
    ["the same amount two days before", () => world.pay(3900, { email }).then(() => (world.now += 2 * DAY_MS))],
    ["another customer's payment for the order", () => world.pay(3900, { email: "b@sample.example", ...ORDER })],
  ])("is a concern with %s", async (_name, before) => {
    await before();
    const { id, status } = await ask(await world.pay(3900, { email, ...ORDER }));
    expect(status).toBe("awaiting_approval");
    expect((await review(id)).concerns).toMatchObject([{ code: "no_second_charge" }]);
  });

  it("is approved automatically with a second charge", async () => {
    await world.pay(3900, { email });
    const { id } = await ask(await world.pay(3900, { email }));
    await world.drain();
    expect(await world.status(id)).toBe("succeeded");
  });
});

describe("before an automatic send", () => {
  it.each([
    ["is paid if none has a refund", false, "succeeded"],
    ["goes to a person if the farthest was refunded with no webhook", true, "awaiting_approval"],
  ])("every related payment is read, and it %s", async (_name, isRefunded, status) => {
    world.stripe.webhookMode = "drop";
    const payments = await payOrder(MAX_RELATED_READS + 1);
    if (isRefunded) world.stripe.refundOutside(payments[0], 1000);
    const { id } = await world.request(payments.at(-1), 1000);
    await world.drain();
    expect(await world.status(id)).toBe(status);
  });

  it("a payment that became related after the approval is read too", async () => {
    world.stripe.webhookMode = "drop";
    const other = await world.pay(1000);
    const { id } = await world.request(await world.pay(1000, ORDER), 1000);
    await nameOrder(other);
    world.stripe.refundOutside(other, 1000);
    await world.drain();
    expect((await review(id)).concerns).toMatchObject([{ code: "twin" }]);
    expect(world.posts()).toEqual([]);
  });
});

describe("it is a concern when a related payment would not be read", () => {
  it("because there is one too many", async () => {
    const payments = await payOrder(MAX_RELATED_READS + 2);
    const { id, status } = await world.request(payments[4], 1000);
    expect(status).toBe("awaiting_approval");
    expect((await review(id)).concerns).toMatchObject([UNCHECKED]);
  });

  it("because it is on another connection", async () => {
    await nameOrder(await world.payWithClip());
    const { id } = await world.request(await world.pay(1000, ORDER), 1000);
    expect((await review(id)).concerns).toMatchObject([UNCHECKED]);
  });

  it("and a refund far back in the order still counts", async () => {
    const first = await world.request(await world.pay(50_000, ORDER), 50_000);
    world.now += MINUTE_MS;
    const { id } = await world.request((await payOrder(30)).at(-1), 1000);
    const concerns = [{ code: "twin", related: { id: first.paymentId } }, UNCHECKED];
    expect(await review(id)).toMatchObject({ votesNeeded: 2, concerns });
  });
});

it("a payment whose list of e-mail addresses is full goes to a person, since one may be missing", async () => {
  const payment = await world.pay(1000, { email: "jo@sample.example" });
  const addresses = Array.from({ length: MAX_LIST_LENGTH }, (_, index) => `${index}@sample.example`);
  await world.sql("update payments set details = json_set(details, '$.addresses', json(?))", JSON.stringify(addresses));
  const { id } = await world.request(payment, 1000);
  expect((await review(id)).ruling).toEqual({ tier: "one_approver", because: "history_unread" });
});
