import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { approveRefund, getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { getStaffOutlook } from "../../src/features/review/operations/staff-outlook.ts";
import { requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { saveAgent, setAgentDisabled } from "../../src/features/workspaces/operations/agents.ts";
import { saveConnection } from "../../src/features/workspaces/operations/connections.ts";
import { addLimit, changeLimit, getLimits, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { removeMember, saveMember } from "../../src/features/workspaces/operations/members.ts";
import { whoami } from "../../src/features/workspaces/operations/whoami.ts";
import { saveWorkspace } from "../../src/features/workspaces/operations/workspaces.ts";
import { justBeforeStep } from "../support/interruptions.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, CLIP_CONNECTION, OWNER, STRIPE_CONNECTION, type World } from "../support/world.ts";

const [FIRST, SECOND] = ["first@sample.example", "second@sample.example"];
let world: World;
beforeEach(async () => {
  world = await newWorld();
});

const limit = (amountMinor, more = {}) =>
  world.as(OWNER, addLimit, { amountMinor, currency: "USD", period: "day", ...more });
const rule = (tiers) => world.as(OWNER, saveRule, { currency: "usd", ...tiers });
const member = (email, more = {}) => world.as(OWNER, saveMember, { email, role: "approver", ...more });
const room = async (agent = AGENTS[0]) => (await world.as(agent, whoami)).limits[0];
const ask = async (amountMinor, options?) => world.request(await world.pay(), amountMinor, options);

async function spend(amountMinor, faults = []) {
  const made = await world.approved(faults, amountMinor);
  await world.drain();
  return made;
}

describe("a limit", () => {
  it.each([
    ["an ordinary day", "2027-03-10T15:00:00Z", "2027-03-11T05:00:00.000Z"],
    ["the 23-hour day", "2027-03-14T05:00:00Z", "2027-03-15T04:00:00.000Z"],
    ["the 25-hour day", "2027-11-07T04:00:00Z", "2027-11-08T05:00:00.000Z"],
  ])("resets at the workspace's midnight on %s", async (_name, start, midnight) => {
    world.now = Date.parse(start);
    await limit(10_000);
    await spend(10_000);
    expect(await room()).toMatchObject({ remainingMinor: 0, resetsAt: midnight });
    world.now = Date.parse(midnight) - 1;
    await expect(world.approve((await ask(1)).id)).rejects.toMatchObject(refusal("limit_exceeded"));
    world.now += 1;
    expect((await room()).remainingMinor).toBe(10_000);
  });

  it.each([
    ["week", "2027-03-15T04:00:00.000Z"],
    ["month", "2027-04-01T04:00:00.000Z"],
    ["total", undefined],
  ])("for a %s adds up its days", async (period, resetsAt) => {
    await limit(10_000, { period });
    await spend(3000);
    world.now += 2 * DAY_MS;
    await spend(3000);
    expect(await room()).toMatchObject({ remainingMinor: 4000, resetsAt });
    world.now += 30 * DAY_MS;
    expect((await room()).remainingMinor).toBe(resetsAt ? 10_000 : 4000);
  });

  it("counts an unknown outcome in every period until it is settled", async () => {
    await limit(10_000);
    await spend(6000, ["error_500_before_commit"]);
    await world.pass(3 * DAY_MS);
    expect((await room()).remainingMinor).toBe(4000);
  });

  it("gives a late failure back to the day that it was spent in, not to today", async () => {
    await limit(10_000);
    const { id } = await spend(6000);
    await world.pass(DAY_MS);
    await spend(10_000);
    world.stripe.setRefundStatus((await world.refund(id)).providerRefundId, "failed");
    await world.drain();
    expect(await world.status(id)).toBe("failed");
    expect((await room()).remainingMinor).toBe(0);
  });

  it("made mid-period counts what came before it", async () => {
    await spend(6000);
    await world.approved([], 1000);
    await limit(10_000);
    const { limits, uses } = await world.as(OWNER, getLimits);
    expect(limits).toMatchObject([{ spentMinor: 6000, heldMinor: 1000 }]);
    expect(uses).toMatchObject([{ agentId: AGENTS[0], spentMinor: 6000, heldMinor: 1000 }]);
  });

  it("lowered below its use spares what is approved, and keeps the rest waiting", async () => {
    await limit(10_000);
    const waiting = await ask(1000);
    const approved = await world.approved([], 6000);
    await world.as(OWNER, changeLimit, { limitId: (await world.as(OWNER, getLimits)).limits[0].id, amountMinor: 1000 });
    await expect(world.approve(waiting.id)).rejects.toMatchObject(refusal("limit_exceeded"));
    await world.drain();
    expect([await world.status(approved.id), await world.status(waiting.id)]).toEqual([
      "succeeded",
      "awaiting_approval",
    ]);
  });

  it("binds only its own agent, connection and currency", async () => {
    await limit(1000, { appliesTo: AGENTS[1] });
    await limit(1, { currency: "jpy", appliesTo: STRIPE_CONNECTION });
    await spend(6000);
    await expect(ask(1001, { agent: AGENTS[1] })).rejects.toMatchObject(refusal("limit_exceeded"));
    expect((await ask(1000, { agent: AGENTS[1] })).status).toBe("awaiting_approval");
    await expect(world.request(await world.pay(500, { currency: "jpy" }), 2)).rejects.toMatchObject(
      refusal("limit_exceeded"),
    );
  });
});

describe("a full limit", () => {
  const WAITS = { status: "awaiting_approval", rule: "One approver, because a limit has too little left" };
  beforeEach(() => rule({ byRuleUpToMinor: 5000 }));

  it("leaves a request to a person, even after it resets", async () => {
    await limit(3000);
    await ask(2000);
    const payment = await world.pay();
    const waiting = await world.request(payment, 3000);
    expect(waiting).toMatchObject(WAITS);
    await expect(world.approve(waiting.id)).rejects.toMatchObject(refusal("limit_exceeded"));
    await world.pass(2 * DAY_MS);
    expect([await world.status(waiting.id), (await room()).remainingMinor]).toEqual(["awaiting_approval", 3000]);
    await world.approve(waiting.id);
    await world.drain();
    expect(world.paidOut(payment)).toEqual([3000]);
  });

  it("refuses what is above its whole amount, and promises no reset", async () => {
    await limit(3000);
    const detail = "The amount is above the whole limit of $30.00 a day. Only an administrator can raise it.";
    await expect(ask(3001)).rejects.toMatchObject({ refusal: { code: "limit_exceeded", detail } });
  });

  it.each([
    ["day", "total"],
    ["total", "day"],
  ])("refuses what a total limit has no room for, among limits for a %s and a %s", async (...periods) => {
    for (const period of periods) await limit(period === "day" ? 3000 : 4000, { period });
    await ask(2000);
    await expect(ask(2001)).rejects.toMatchObject(refusal("limit_exceeded"));
    expect(await ask(2000)).toMatchObject(WAITS);
  });

  it("sends a request to a person when the room goes between its decision and its commit", async () => {
    await limit(3000);
    const [payment, rival] = [await world.pay(), await world.pay()];
    justBeforeStep(world, () => world.request(rival, 2000));
    expect(await world.request(payment, 2000)).toMatchObject(WAITS);
    await world.drain();
    expect([world.paidOut(payment), world.paidOut(rival)]).toEqual([[], [2000]]);
  });

  it("lets staff request too, as their form says", async () => {
    await limit(3000);
    await ask(2000);
    const { id: paymentId } = await world.as(OWNER, getPayment, { paymentId: await world.pay() });
    const { bands, beyond } = await world.as(OWNER, getStaffOutlook, { paymentId });
    expect(bands.map(({ upToMinor, waitsForLimit }) => [upToMinor, waitsForLimit])).toEqual([
      [1000, undefined],
      [3000, true],
    ]);
    expect(beyond.code).toBe("limit_exceeded");
    const { refund } = await world.as(OWNER, requestAsStaff, { paymentId, requestKey: "form", amountMinor: 3000 });
    expect(refund.status).toBe("awaiting_approval");
  });
});

describe("approval by rule", () => {
  it.each([
    ["ten of $10", Array(10).fill(1000), 1000],
    ["unequal parts", [700, 800, 499, 2, 1500, 6499], 700],
  ])("lets only the first part of a split refund through: %s", async (_name, parts, expected) => {
    await limit(500_000);
    await rule({ byRuleUpToMinor: 2000 });
    const payment = await world.pay();
    for (const part of parts) {
      await world.request(payment, part).catch((error) => expect(error).toMatchObject(refusal("duplicate_in_flight")));
      await world.drain();
    }
    expect(world.paidOut(payment).reduce((sum, amount) => sum + amount)).toBe(expected);
  });

  it("applies only while a limit covers the agent, and says so", async () => {
    await rule({ byRuleUpToMinor: 2000 });
    await limit(10_000, { appliesTo: AGENTS[1] });
    expect(await ask(500)).toMatchObject({
      status: "awaiting_approval",
      rule: expect.stringContaining("no limit covers"),
    });
    expect(await ask(500, { agent: AGENTS[1] })).toMatchObject({
      status: "approved",
      rule: "Approved by rule up to $20.00 per payment",
    });
  });

  it("does not apply to a payment that has had a rejection", async () => {
    await limit(10_000);
    await rule({ byRuleUpToMinor: 2000 });
    const payment = await world.pay();
    await world.as(OWNER, rejectRefund, { id: (await world.request(payment, 5000)).id });
    expect((await world.request(payment, 500)).status).toBe("awaiting_approval");
  });
});

describe("approvers", () => {
  it("two means two distinct, current members", async () => {
    await rule({ twoApproversAboveMinor: 2000, refuseAboveMinor: 5000 });
    await member("First@Sample.example ");
    await member(SECOND);
    await expect(ask(5001)).rejects.toMatchObject(refusal("refused_by_rule"));
    const { id } = await ask(2500);
    await world.approve(id, FIRST);
    expect(await world.approve(id, FIRST)).toMatchObject({ changed: false, refund: { review: { votes: [FIRST] } } });
    await world.as(OWNER, removeMember, { email: FIRST });
    await world.approve(id, SECOND);
    expect(await world.status(id)).toBe("awaiting_approval");
    expect((await world.approve(id, OWNER)).refund).toMatchObject({
      status: "approved",
      review: { votes: [SECOND, OWNER] },
    });
  });

  it("the first of two approvals lapses when an outside refund appears", async () => {
    await rule({ twoApproversAboveMinor: 2000 });
    await member(FIRST);
    const payment = await world.pay();
    const { id } = await world.request(payment, 2500);
    await world.approve(id, FIRST);
    world.stripe.refundOutside(payment, 2500);
    await world.drain();
    expect((await world.approve(id, OWNER)).refund.status).toBe("awaiting_approval");
    expect((await world.approve(id, FIRST)).refund.status).toBe("approved");
  });

  it("a ceiling bounds the payment's total, and other currencies altogether", async () => {
    await member(FIRST, { ceilings: { usd: 3000 } });
    const payment = await world.pay();
    await world.approve((await world.request(payment, 2000)).id, FIRST);
    await expect(world.approve((await world.request(payment, 1001)).id, FIRST)).rejects.toMatchObject(
      refusal("forbidden"),
    );
    const inYen = await world.request(await world.pay(500, { currency: "jpy" }), 1);
    await expect(world.approve(inYen.id, FIRST)).rejects.toMatchObject(refusal("forbidden"));
  });

  it("an admin cannot make or remove one", async () => {
    await member(FIRST, { role: "admin" });
    await member(SECOND);
    await expect(world.as(FIRST, saveMember, { email: "twin@sample.example", role: "approver" })).rejects.toMatchObject(
      refusal("forbidden"),
    );
    await expect(world.as(FIRST, saveMember, { email: SECOND, role: "viewer" })).rejects.toMatchObject(
      refusal("forbidden"),
    );
    await expect(world.as(FIRST, removeMember, { email: SECOND })).rejects.toMatchObject(refusal("forbidden"));
  });
});

describe("a change that lands between a decision's read and its write", () => {
  const justBeforeNextStep = (change) => justBeforeStep(world, change);

  it("a pause stops the claim", async () => {
    const { id } = await world.approved();
    justBeforeNextStep(() => world.as(OWNER, pause));
    await world.pass(HOUR_MS);
    expect(world.posts()).toEqual([]);
    await world.as(OWNER, unpause);
    await world.drain();
    expect(await world.status(id)).toBe("succeeded");
  });

  it("a stricter rule turns the approval into the first of two", async () => {
    const { id } = await ask(2500);
    justBeforeNextStep(() => rule({ twoApproversAboveMinor: 100 }));
    expect((await world.approve(id)).refund).toMatchObject({ status: "awaiting_approval", review: { votes: [OWNER] } });
  });

  it("a removed approver's approval is refused", async () => {
    await member(FIRST);
    const { id } = await ask(2500);
    const { digest } = await world.as(FIRST, getReview, { id });
    justBeforeNextStep(() => world.as(OWNER, removeMember, { email: FIRST }));
    await expect(world.as(FIRST, approveRefund, { id, digest })).rejects.toMatchObject(refusal("forbidden"));
  });

  it("another approval that takes the room wins", async () => {
    await limit(3000);
    const [first, second] = [await ask(2000), await ask(2000)];
    justBeforeNextStep(() => world.approve(second.id));
    await expect(world.approve(first.id)).rejects.toMatchObject(refusal("limit_exceeded"));
  });
});

it("disabling an agent cancels what it has not sent, even if it is enabled again at once", async () => {
  const sent = await spend(100);
  const unsent = [await world.approved(), ...(await Promise.all(Array.from({ length: 55 }, () => ask(100))))];
  const others = await ask(100, { agent: AGENTS[1] });
  await world.as(OWNER, setAgentDisabled, { agentId: AGENTS[0], disabled: true });
  await world.as(OWNER, setAgentDisabled, { agentId: AGENTS[0], disabled: false });
  await world.drain();
  expect(new Set(await Promise.all(unsent.map(({ id }) => world.status(id))))).toEqual(new Set(["canceled"]));
  expect([await world.status(sent.id), await world.status(others.id)]).toEqual(["succeeded", "awaiting_approval"]);
});

it.each([
  ["its agent's connection", saveAgent, { agentId: AGENTS[0], name: "Agent", connectionIds: [CLIP_CONNECTION] }],
  [
    "its currency",
    saveConnection,
    { connectionId: STRIPE_CONNECTION, name: "Stripe", secretName: "PROVIDER_STRIPE", currencies: ["jpy"] },
  ],
])("an unsent request is canceled rather than sent once %s is taken away", async (_name, operation, input) => {
  const [waiting, approved] = [await ask(100), await world.approved()];
  await world.as(OWNER, operation, input);
  await expect(world.approve(waiting.id)).rejects.toMatchObject(refusal("wrong_status"));
  await world.drain();
  expect([await world.status(waiting.id), await world.status(approved.id)]).toEqual(["canceled", "canceled"]);
  expect(world.posts()).toEqual([]);
});

it("adding a member again does not lift their ceiling", async () => {
  await member(FIRST, { ceilings: { usd: 5000 } });
  await expect(member(FIRST.toUpperCase())).rejects.toMatchObject({ refusal: { field: "email" } });
  await member(FIRST, { replaces: true, ceilings: { usd: 6000 } });
  expect(await world.sql("select ceilings from members")).toEqual([{ ceilings: '{"usd":6000}' }]);
});

it("a looping agent can neither bury reviewers nor fill the audit log", async () => {
  await world.as(OWNER, saveWorkspace, { name: "World", reviewHours: 1, maxOpenRequests: 3 });
  const payments = await Promise.all(Array.from({ length: 10 }, () => world.pay()));
  const answers = await Promise.allSettled(payments.map((payment) => world.request(payment, 100)));
  expect(answers.map((answer) => answer.reason?.refusal.code ?? "taken").sort()).toEqual([
    ...Array(3).fill("taken"),
    ...Array(7).fill("too_many_open_requests"),
  ]);
  for (let count = 0; count < 200; count++)
    await expect(world.request("pi_none", 1)).rejects.toMatchObject(refusal("payment_not_found"));
  expect(await world.sql("select count(*) as kept from audit where kind = 'refusal'")).toEqual([{ kept: 200 }]);
  await world.pass(HOUR_MS);
  expect((await ask(100)).status).toBe("awaiting_approval");
});

it("logs who changed what, before and after", async () => {
  await rule({ byRuleUpToMinor: 2000 });
  await rule({ byRuleUpToMinor: 100_000 });
  const [latest] = (await world.as(OWNER, getAudit)).entries;
  expect(latest).toMatchObject({
    actor: OWNER,
    at: world.now,
    before: { byRuleUpTo: "$20.00" },
    after: { byRuleUpTo: "$1,000.00" },
  });
});
