/** A rule's preview, against what the rule really does. */
import * as fc from "fast-check";
import { beforeEach, describe, expect, it } from "vitest";
import { RulePreviewResult } from "../../src/console/workspaces/rule-preview.tsx";
import { RULE_REASONS } from "../../src/core/refund/judgement.ts";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { eraseCustomer } from "../../src/features/privacy/operations/erasure.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { refundLess, requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { previewRule } from "../../src/features/workspaces/operations/rule-preview.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, OWNER, World } from "../support/world.ts";

const RULE = { currency: "usd", byRuleUpToMinor: 5000 };

/** The last agent has no limit. */
async function newWorld() {
  const world = await new World(new SqliteDatabase()).setUp();
  world.stripe.webhookMode = "drop";
  for (const appliesTo of AGENTS.slice(0, 2))
    await world.as(OWNER, addLimit, { amountMinor: 100_000, currency: "usd", period: "day", appliesTo });
  return world;
}

it("agrees with the real decision on the same requests", async () => {
  const mostly = (usual, other) => fc.oneof({ arbitrary: fc.constant(usual), weight: 3 }, other);
  const rules = fc.record({
    currency: fc.constant("usd"),
    byRuleUpToMinor: fc.constantFrom(2000, 4000),
    twoApproversAboveMinor: mostly(undefined, fc.constant(4000)),
    refuseAboveMinor: mostly(undefined, fc.constant(4000)),
    maxAgeDays: fc.constantFrom(30, 90),
    maxEarlierRefunds: fc.nat(2),
    agentIds: mostly(undefined, fc.subarray(AGENTS)),
    reasons: mostly(undefined, fc.subarray([...RULE_REASONS], { minLength: 1 })),
  });
  const request = fc.record({
    agent: mostly(AGENTS[0], fc.constantFrom(...AGENTS)),
    amountMinor: fc.constantFrom(500, 2000, 2001, 4000, 4001),
    reason: fc.constantFrom(undefined, "damaged", "returned"),
    ageMs: mostly(0, fc.constantFrom(30 * DAY_MS, 30 * DAY_MS + 1000, 91 * DAY_MS)),
    customer: fc.constantFrom("jo", "al"),
    trouble: mostly(null, fc.constantFrom("fraud", "same_order")),
  });
  async function ask(world, { agent, ageMs, customer, trouble, ...terms }, index) {
    const metadata = { order_id: trouble === "same_order" ? "0" : String(index) };
    const payer = { email: `${customer}@sample.example`, card: { name: customer } };
    const paymentId = await world.pay(9000 + index, { ...payer, metadata, created: world.now - ageMs });
    if (trouble === "fraud") world.stripe.signals.warnOfFraud(paymentId);
    const { id } = await world.as(agent, requestRefund, { ...terms, paymentId, requestKey: `key-${index}` });
    await world.drain();
    if ((await world.status(id)) === "succeeded") return "paid";
    const { refund } = await world.as(OWNER, getReview, { id });
    return refund.review.returnedBecause?.code ?? refund.review.rule.because ?? refund.review.rule.tier;
  }

  const seen = new Set();
  const agrees = fc.asyncProperty(rules, fc.array(request, { minLength: 5, maxLength: 5 }), async (rule, requests) => {
    const real = await newWorld();
    await real.as(OWNER, saveRule, rule);
    const totals = { judged: 0, approved: 0, approvedMinor: 0, refused: 0, stoppedBySignals: 0, outsideLimits: 0 };
    const totalsAfter = [];
    for (const [index, asked] of requests.entries()) {
      const outcome = await ask(real, asked, index).catch((error) => error.refusal?.code ?? Promise.reject(error));
      seen.add(outcome);
      totals.judged++;
      if (outcome === "paid") {
        totals.approved++;
        totals.approvedMinor += asked.amountMinor;
      }
      if (outcome === "new_concern") totals.stoppedBySignals++;
      if (outcome === "no_limit") totals.outsideLimits++;
      if (outcome === "refused_by_rule") totals.refused++;
      totalsAfter.push({ ...totals });
      // From here the customer's history would differ from the one without the rule.
      if (outcome === "refused_by_rule") break;
      expect(await real.as(OWNER, previewRule, rule)).toMatchObject(totals);
    }

    const withoutRule = await newWorld();
    for (const [index, expected] of totalsAfter.entries()) {
      await ask(withoutRule, requests[index], index);
      expect(await withoutRule.as(OWNER, previewRule, rule)).toMatchObject(expected);
    }
  });
  const onlyFraud = { agent: AGENTS[0], amountMinor: 500, ageMs: 0, customer: "jo", trouble: "fraud" };
  await fc.assert(agrees, { seed: 1, numRuns: 31, examples: [[RULE, [onlyFraud]]] });
  const tiers = ["paid", "one_approver", "two_approvers", "refused_by_rule"];
  const conditions = ["agent", "reason", "age", "history", "no_limit", "concern", "new_concern"];
  expect([...seen].sort()).toEqual([...tiers, ...conditions].sort());
}, 60_000);

describe("a preview", () => {
  let world: World;
  beforeEach(async () => {
    world = await newWorld();
  });
  const preview = (more = {}) => world.as(OWNER, previewRule, { ...RULE, ...more });
  let payments = 0;
  const pay = (name = `c${payments}`) =>
    world.pay(9000 + payments++, { email: `${name}@sample.example`, card: { name } });
  async function ask(amountMinor, payment = undefined) {
    const { id } = await world.request(payment ?? (await pay()), amountMinor);
    await world.drain();
    return id;
  }

  it("names what people rejected and reduced, and leaves out what staff asked for", async () => {
    const [rejected, reduced, old] = [await ask(1000), await ask(2000), await ask(100)];
    await ask(3000);
    await world.as(OWNER, rejectRefund, { id: rejected });
    await world.as(OWNER, rejectRefund, { id: await ask(6000) });
    const { digest } = await world.as(OWNER, getReview, { id: reduced });
    await world.as(OWNER, refundLess, { id: reduced, digest, amountMinor: 500 });
    await world.as(OWNER, requestAsStaff, { paymentId: await pay(), requestKey: "staff", amountMinor: 100 });
    await world.sql("update refunds set review = json_remove(review, '$.inputs') where id = ?", old);

    const result = await preview();
    expect(result).toMatchObject({ rejected: { latest: [{ id: rejected }] }, reduced: { latest: [{ id: reduced }] } });
    const unlisted = { rejected: { count: 1, latest: [] }, reduced: { count: 1, latest: [] } };
    const html = String(RulePreviewResult({ preview: { ...result, ...unlisted } }));
    expect(html).toContain(
      "It would have approved 3 of 4 requests, for $60.00. People rejected 1 of those, and reduced 1.",
    );
    expect(html).toContain("1 request is too old to judge");
    expect(await preview({ currency: "mxn" })).toMatchObject({ judged: 0, tooOld: 0 });
    world.now += 90 * DAY_MS + 1000;
    expect(await preview()).toMatchObject({ judged: 0, tooOld: 0 });
  });

  it("counts the refunds of an erased customer, though no rule existed", async () => {
    await world.approve(await ask(6000, await pay("jo")));
    await world.drain();
    await world.as("agt_recorder", eraseCustomer, { customer: "jo@sample.example" });
    world.now += DAY_MS;
    await ask(1000, await pay("jo"));
    expect(await preview({ maxEarlierRefunds: 1 })).toMatchObject({ approved: 1 });
    expect(await preview({ maxEarlierRefunds: 0 })).toMatchObject({ approved: 0 });
  });

  it("judges each request against a whole limit", async () => {
    for (const amountMinor of [3000, 3000, 3001]) await ask(amountMinor);
    await world.as(OWNER, addLimit, { amountMinor: 3000, currency: "usd", period: "week" });
    expect(await preview()).toMatchObject({ approved: 2, outsideLimits: 1 });
  });

  it("says when signals were never read, and ignores one that came after the send", async () => {
    const payment = await pay();
    await world.approve((await world.request(payment, 1000)).id);
    expect(await preview()).toMatchObject({ approved: 1, signalsUnread: 1 });
    await world.drain();
    world.stripe.signals.warnOfFraud(payment);
    await ask(2000, payment);
    expect(await preview()).toMatchObject({ judged: 2, approved: 1, signalsUnread: 0, stoppedBySignals: 0 });
  });
});
