/** A rule approves only the plain case, and only if it still holds at the send. */
import { beforeEach, describe, expect, it } from "vitest";
import { causeWords } from "../../src/core/refund/words.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { cancelRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getInbox } from "../../src/features/review/operations/inbox.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import {
  approveRefund,
  checkRefund,
  getReview,
  rejectRefund,
  resolveRefund,
} from "../../src/features/review/operations/review.ts";
import { setAgentDisabled } from "../../src/features/workspaces/operations/agents.ts";
import { addLimit, getLimits, removeLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { justBeforeStep } from "../support/interruptions.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, type World } from "../support/world.ts";

let world: World;
const rule = (tiers) => world.as(OWNER, saveRule, { currency: "usd", ...tiers });
const review = (id) => world.as(OWNER, getReview, { id });
const statuses = (refunds) => Promise.all(refunds.map(({ id }) => world.status(id)));

beforeEach(async () => {
  world = await newWorld();
  await world.as(OWNER, addLimit, { amountMinor: 5_000_000, currency: "usd", period: "day" });
  await rule({ byRuleUpToMinor: 5000 });
});

/** Checks that the request waits for a person, and that the inbox and the page warn of the same things. */
async function concernsOf({ id, status }) {
  expect(status).toBe("awaiting_approval");
  const { concerns } = await review(id);
  const row = (await world.as(OWNER, getInbox)).awaiting.find(({ refund }) => refund.id === id);
  expect(row.judgement.concerns).toEqual(concerns);
  return concerns;
}

async function paid(payment, amountMinor) {
  const refund = await world.request(payment, amountMinor);
  await world.drain();
  expect(await world.status(refund.id)).toBe("succeeded");
  return refund;
}

describe("a person decides", () => {
  it.each([
    ["refunded by hand", (payment) => world.stripe.refundOutside(payment, 2500), 2500, { isLikelyDuplicate: true }],
    ["refunded by us", (payment) => paid(payment, 2500), 2499, { code: "already_refunded", isLikelyDuplicate: false }],
    ["disputed", (payment) => world.stripe.dispute(payment, { refundable: true }), 2500, { code: "disputed" }],
    [
      "canceled by an admin",
      async (payment) => world.as(OWNER, cancelRefund, { id: (await world.request(payment, 4000)).id }),
      4001,
      { code: "turned_down" },
    ],
    [
      "rejected",
      async (payment) => world.as(OWNER, rejectRefund, { id: (await world.request(payment, 6000)).id }),
      100,
      { code: "turned_down" },
    ],
    [
      "canceled by disabling another agent",
      async (payment) => {
        await world.request(payment, 6000, { agent: AGENTS[1] });
        await world.as(OWNER, setAgentDisabled, { agentId: AGENTS[1], disabled: true });
      },
      100,
      { code: "turned_down" },
    ],
    [
      "failed with us",
      async (payment) => {
        const { id } = await paid(payment, 1000);
        world.stripe.setRefundStatus((await world.refund(id)).providerRefundId, "failed");
      },
      900,
      { code: "failed_before" },
    ],
    [
      "failed elsewhere",
      (payment) => world.stripe.setRefundStatus(world.stripe.refundOutside(payment, 1000).id, "failed"),
      900,
      { code: "failed_before" },
    ],
  ])("on a payment that was %s", async (_name, before, amountMinor, concern) => {
    const payment = await world.pay();
    await before(payment);
    await world.drain();
    const paidBefore = world.paidOut(payment);
    expect(await concernsOf(await world.request(payment, amountMinor))).toMatchObject([concern]);
    await world.pass(HOUR_MS);
    expect(world.paidOut(payment)).toEqual(paidBefore);
  });

  it("where the provider does not report earlier refunds", async () => {
    await world.useLiveClip();
    await world.as(OWNER, addLimit, { amountMinor: 50_000, currency: "mxn", period: "day" });
    await rule({ currency: "mxn", byRuleUpToMinor: 5000 });
    const refund = await world.request(await world.payWithClip(10_000, { kind: "terminal" }), 100);
    expect(await concernsOf(refund)).toMatchObject([{ code: "cannot_see" }]);
  });

  it("but not because the agent withdrew an earlier request itself", async () => {
    const payment = await world.pay();
    await world.as(AGENTS[0], cancelRefund, { id: (await world.request(payment, 6000)).id });
    await paid(payment, 4000);
  });

  it("with no warning that other customers paid the same price", async () => {
    await rule({});
    for (const email of ["a@sample.example", "b@sample.example", "c@sample.example"]) {
      const refund = await world.request(await world.pay(4500, { email }), 4500);
      expect(await concernsOf(refund)).toEqual([]);
      expect((await review(refund.id)).lookalikes).toEqual([]);
    }
    const nameless = await world.request(await world.pay(4500), 4500);
    expect(await concernsOf(nameless)).toEqual([]);
    expect((await review(nameless.id)).lookalikes).toHaveLength(3);
  });

  it("on the concerns that they saw", async () => {
    const payment = await world.pay();
    const { id } = await world.request(payment, 6000);
    const { digest } = await review(id);
    world.stripe.dispute(payment, { refundable: true });
    await world.drain();
    await expect(world.as(OWNER, approveRefund, { id, digest })).rejects.toMatchObject(refusal("stale_review"));
  });
});

it("tiers and ceilings count refunds made elsewhere", async () => {
  await rule({ twoApproversAboveMinor: 5000, refuseAboveMinor: 8000 });
  await world.as(OWNER, saveMember, { email: "low@sample.example", role: "approver", ceilings: { usd: 5000 } });
  const payment = await world.pay();
  world.stripe.refundOutside(payment, 4000);
  await world.drain();
  await expect(world.request(payment, 4001)).rejects.toMatchObject(refusal("refused_by_rule"));
  expect(await review((await world.request(payment, 1001)).id)).toMatchObject({ votesNeeded: 2, approvers: [OWNER] });
});

describe.each([
  ["one order", [{ metadata: { order_id: "A-7" } }, { metadata: { order_id: "a-7" } }]],
  ["one customer and amount", [{ email: "jo@sample.example" }, { email: "Jo@Sample.example" }]],
])("of two payments of %s", (_name, [one, other]) => {
  let payments;
  beforeEach(async () => {
    payments = [await world.pay(3900, one), await world.pay(3900, other)];
  });

  async function expectOneByRule(refunds) {
    await world.pass(HOUR_MS);
    const ended = await Promise.all(refunds.map(({ id }) => world.refund(id)));
    expect(ended.map(({ status }) => status).sort()).toEqual(["awaiting_approval", "succeeded"]);
    const [waiting, sent] = ended[0].status === "succeeded" ? ended.toReversed() : ended;
    expect(await concernsOf(waiting)).toMatchObject([{ code: "twin", related: { id: sent.paymentId } }]);
    expect(payments.flatMap(world.paidOut)).toEqual([3900]);
  }

  it.each(["a b", "b a"])("a rule refunds exactly one, asked in turn (%s)", async (keys) => {
    const [first, second] = keys.split(" ").map((requestKey) => ({ requestKey }));
    await expectOneByRule([
      await world.request(payments[0], 3900, first),
      await world.request(payments[1], 3900, second),
    ]);
  });

  it("a rule refunds exactly one, asked at once", async () => {
    const refunds = await Promise.all(payments.map((payment) => world.request(payment, 3900)));
    expect(refunds.map(({ status }) => status).sort()).toEqual(["approved", "awaiting_approval"]);
    await expectOneByRule(refunds);
  });

  it("a rule refunds neither once staff refunded the other, though no webhook said so", async () => {
    world.stripe.webhookMode = "drop";
    world.stripe.refundOutside(payments[0], 3900);
    const { id } = await world.request(payments[1], 3900);
    await world.pass(MINUTE_MS);
    expect(await concernsOf(await world.refund(id))).toMatchObject([{ code: "twin" }]);
  });
});

describe("two approvals by rule that turn out to be of one order", () => {
  const nameOrder = (providerPaymentId) => world.as("agt_recorder", recordPayment, { providerPaymentId, orderId: "9" });
  let payments;
  let refunds;
  beforeEach(async () => {
    payments = [await world.pay(3900), await world.pay(3900)];
    refunds = [await world.request(payments[0], 3900)];
    world.now += 1;
    refunds.push(await world.request(payments[1], 3900));
  });

  it("send only the earlier", async () => {
    for (const payment of payments) await nameOrder(payment);
    world.queue.reverse();
    await world.drain();
    expect(await statuses(refunds)).toEqual(["succeeded", "awaiting_approval"]);
  });

  it("send only the later, if that left first", async () => {
    const [earlier, later] = world.queue.splice(0);
    justBeforeStep(world, async () => {
      await world.deliver(later);
      for (const payment of payments) await nameOrder(payment);
    });
    await world.deliver(earlier);
    expect(await statuses(refunds)).toEqual(["awaiting_approval", "succeeded"]);
  });
});

it("the same customer's purchase of another day or amount is not a related payment", async () => {
  const email = "jo@sample.example";
  await paid(await world.pay(3900, { email }), 3900);
  await paid(await world.pay(3800, { email }), 3800);
  world.now += DAY_MS + MINUTE_MS;
  expect((await review((await world.request(await world.pay(3900, { email }), 3900)).id)).concerns).toEqual([]);
});

describe("at the send", () => {
  it.each([
    ["the rule now refuses the amount", () => rule({ refuseAboveMinor: 1000 }), "Refused above $10.00"],
    ["the rule is off", () => rule({}), "One approver"],
    [
      "no limit covers it any more",
      async () => world.as(OWNER, removeLimit, { limitId: (await world.as(OWNER, getLimits)).limits[0].id }),
      "no limit covers",
    ],
  ])("approvals by rule return to a person if %s", async (_name, change, cause) => {
    await world.as(OWNER, pause);
    const refunds = [];
    for (let count = 0; count < 3; count++) refunds.push(await world.request(await world.pay(), 5000));
    await world.drain();
    await change();
    await world.as(OWNER, unpause);
    await world.drain();
    expect(world.posts()).toEqual([]);
    for (const { id } of refunds) {
      const { status, refund } = await review(id);
      expect(status).toBe("awaiting_approval");
      expect(causeWords(refund.review.returnedBecause, "usd", "staff")).toContain(cause);
    }
  });

  it("a dispute that only the fresh read shows stops a rule, and not a person", async () => {
    world.stripe.webhookMode = "drop";
    const payments = [await world.pay(), await world.pay()];
    const refunds = [await world.request(payments[0], 2500), await world.request(payments[1], 6000)];
    await world.approve(refunds[1].id);
    for (const payment of payments) world.stripe.dispute(payment, { refundable: true });
    await world.drain();
    expect(await statuses(refunds)).toEqual(["awaiting_approval", "succeeded"]);
  });

  it("a person's approval lapses if the amount is now refused", async () => {
    const { id } = await world.approved([], 6000);
    await rule({ refuseAboveMinor: 1000 });
    await world.drain();
    expect(await world.status(id)).toBe("awaiting_approval");
    expect(world.posts()).toEqual([]);
  });

  it("a later request does not hold an earlier one back, even once a person has had it paid", async () => {
    const payment = await world.pay();
    const refunds = [await world.request(payment, 2000), await world.request(payment, 4000)];
    await world.approve(refunds[1].id);
    world.queue.reverse();
    await world.drain();
    expect(world.paidOut(payment).sort()).toEqual([2000, 4000]);
  });
});

describe("a Clip refund whose reply was lost, and that a person found not refunded", () => {
  const resolve = (id) => world.as(OWNER, resolveRefund, { id, outcome: "not_refunded", note: "Saw none" });

  async function resolved(fault) {
    const payment = await world.payWithClip();
    world.clip.scriptFaults(payment, [fault]);
    const { id } = await world.request(payment, 6000);
    await world.approve(id);
    await world.pass(2 * HOUR_MS);
    const before = await review(id);
    await resolve(id);
    await world.pass(HOUR_MS);
    return { id, payment, before };
  }

  it("is flagged and unknown again if Clip's total shows it, until they say so a second time", async () => {
    const { id, payment, before } = await resolved("reply_lost");
    expect(before.payment.refundedMinor).toBe(6000);
    expect(await review(id)).toMatchObject({
      refund: { status: "outcome_unknown", attention: "contradicted" },
      balance: { takenMinor: 6000 },
    });
    await expect(world.request(payment, 100)).rejects.toMatchObject(refusal("outcome_unknown_on_payment"));
    await resolve(id);
    await world.as(OWNER, checkRefund, { id });
    await world.pass(DAY_MS);
    expect(await world.status(id)).toBe("failed");
  });

  it("stays failed if it does not", async () => {
    const { id } = await resolved("request_lost");
    expect((await review(id)).refund).toMatchObject({ status: "failed", attention: null });
  });
});

describe("an agent in a loop", () => {
  it("is stopped at 50 requests on one payment, and locks no other agent out", async () => {
    const payment = await world.pay();
    for (let count = 0; count < 50; count++)
      await world.as(AGENTS[0], cancelRefund, { id: (await world.request(payment, 6000)).id });
    await expect(world.request(payment, 6000)).rejects.toMatchObject(refusal("too_many_requests_on_payment"));
    expect((await world.request(payment, 100, { agent: AGENTS[1] })).status).toBe("approved");
  });

  it("is stopped for the day at 20,000 requests, though it may still repeat one", async () => {
    const payment = await world.pay();
    await world.request(await world.pay(), 100);
    await world.sql("update usage set new_requests = 19999 where new_requests = 1");
    await world.request(payment, 100, { requestKey: "last" });
    await expect(world.request(payment, 200)).rejects.toMatchObject(refusal("too_many_requests_today"));
    expect((await world.request(payment, 100, { requestKey: "last" })).replayed).toBe(true);
    await world.request(payment, 300, { agent: AGENTS[1] });
    world.now += DAY_MS;
    expect((await world.request(payment, 200)).replayed).toBe(false);
  });
});

describe("a reading that contradicts itself", () => {
  /** For a while, Stripe's total counts a refund that its list does not have. */
  async function approvedBesideStaleTotal(staleMinor, lagMs) {
    const { id } = await world.approved([], 6000);
    const until = world.now + lagMs;
    const network = world.network.bind(world);
    world.network = async (url, init) => {
      const response = await network(url, init);
      const total = `"amount_refunded": ${world.now < until ? staleMinor : 0}`;
      return new Response((await response.text()).replace(/"amount_refunded": ?0/, total), response);
    };
    return id;
  }

  it("is read again, and does not send the refund back to a person", async () => {
    const id = await approvedBesideStaleTotal(1000, 8000);
    await world.pass(20_000);
    expect(await world.status(id)).toBe("succeeded");
  });

  it("never ends a refund, however long it lasts", async () => {
    const id = await approvedBesideStaleTotal(10_000, HOUR_MS);
    await world.pass(30 * MINUTE_MS);
    expect(await world.status(id)).toBe("approved");
    await world.pass(HOUR_MS);
    expect(await world.status(id)).toBe("succeeded");
  });
});
