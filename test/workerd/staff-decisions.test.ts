/** What a reviewer can do besides approving and rejecting. */

import { beforeEach, describe, expect, it, vi } from "vitest";
import { GATHER_MS } from "../../src/core/announcements.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { cancelRefund, getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { approveRefund, getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { refundLess, requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { whoami } from "../../src/features/workspaces/operations/whoami.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, RECEIVER, type World } from "../support/world.ts";

const [FIRST, SECOND] = ["first@sample.example", "second@sample.example"];
let world: World;
let payment: string;
const review = (id) => world.as(OWNER, getReview, { id });
const rule = (tiers) => world.as(OWNER, saveRule, { currency: "usd", ...tiers });
const limit = (amountMinor, more = {}) =>
  world.as(OWNER, addLimit, { amountMinor, currency: "usd", period: "day", ...more });

beforeEach(async () => {
  world = await newWorld();
  for (const email of [FIRST, SECOND]) await world.as(OWNER, saveMember, { email, role: "approver" });
  payment = await world.pay();
});

describe("refunding less", () => {
  async function asked() {
    const { id } = await world.request(payment, 8000, { requestKey: "mug" });
    const { digest } = await review(id);
    return { id, less: (amountMinor, email = FIRST) => world.as(email, refundLess, { id, digest, amountMinor }) };
  }

  it("pays the smaller amount once, within the agent's limits, and everyone is told of it", async () => {
    await limit(10_000, { appliesTo: AGENTS[0] });
    await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
    const { id, less } = await asked();
    await Promise.all([less(3000), less(3000)]);
    await world.drain();
    expect(world.paidOut(payment)).toEqual([3000]);
    expect((await world.as(AGENTS[0], whoami)).limits[0].remainingMinor).toBe(7000);

    const { replacedBy, nextStep, status } = await world.as(AGENTS[0], getRefund, { id });
    expect([status, nextStep.includes(replacedBy), /no money moved/i.test(nextStep)]).toEqual([
      "rejected",
      true,
      false,
    ]);
    const { requestKey } = await world.as(AGENTS[0], getRefund, { id: replacedBy });
    expect(requestKey).toMatch(/^mug:less-/);
    expect((await world.as(AGENTS[0], listRefunds, { requestKey })).data).toMatchObject([{ status: "succeeded" }]);
    const told = world.received.map(({ body }) => JSON.parse(body));
    expect(told.filter(({ data }) => data.id === id)).toMatchObject([
      { type: "refund.awaiting_approval" },
      { type: "refund.replaced", data: { status: "rejected", replacedBy, nextStep, amountDisplay: "$80.00" } },
    ]);
    await expect(less(2000)).rejects.toMatchObject(refusal("wrong_status"));
  });

  it("commits nothing until the smaller request's object is free, and keeps the larger one's locked", async () => {
    const { id, less } = await asked();
    const [entered, busy] = [Promise.withResolvers<string>(), Promise.withResolvers<void>()];
    world.services.refundObject = (objectId) => {
      const object = world.objectFor(objectId);
      if (objectId !== id) {
        world.services.refundObject = (other) => world.objectFor(other);
        // A command that is slow to hand over its note holds the smaller request's lock.
        vi.spyOn(object, "handOver").mockReturnValueOnce(busy.promise);
        void object.execute({ command: { type: "wake", mayHaveNews: false } });
        entered.resolve(objectId);
      }
      return object;
    };
    const replacing = less(3000);
    const smallerId = await entered.promise;
    const canceling = world.objectFor(id).execute({ command: { type: "cancel", actor: AGENTS[0] } });
    await world.request(await world.pay(), 100, { requestKey: "meanwhile" });
    expect(await world.sql("select id from refunds where id = ?", smallerId)).toEqual([]);
    expect(await world.status(id)).toBe("awaiting_approval");

    busy.resolve();
    expect((await replacing).refund).toMatchObject({ status: "rejected", replacedBy: smallerId });
    await canceling;
    expect([await world.status(id), await world.status(smallerId)]).toEqual(["rejected", "approved"]);
  });

  it("is one vote, and no rule's business", async () => {
    await limit(10_000);
    await rule({ byRuleUpToMinor: 1000, twoApproversAboveMinor: 2000 });
    const { refund } = await (await asked()).less(3000);
    await world.drain();
    expect(await review(refund.replacedBy)).toMatchObject({ status: "awaiting_approval", votes: [FIRST] });
    await world.approve(refund.replacedBy, SECOND);
    await world.drain();
    expect(world.paidOut(payment)).toEqual([3000]);
  });

  it.each([
    [3000, ["$80.00 needs approval"]],
    [6000, ["$80.00 needs approval", "$60.00 needs a second approval"]],
  ])("calls reviewers in Slack to %i only if it needs another approval", async (amountMinor, amounts) => {
    await rule({ twoApproversAboveMinor: 5000 });
    await world.as(OWNER, addChannel, { kind: "slack", name: "#refunds", secretName: "NOTICE_SLACK" });
    const { less } = await asked();
    await world.drain();
    await world.pass(GATHER_MS);
    await less(amountMinor);
    await world.drain();
    const headlines = world.received.map(({ body }) => JSON.parse(body).text);
    expect(headlines).toEqual(amounts.map((amount) => `[test] A refund of ${amount}`));
  });

  it("lets only one of two that race take a limit's last room", async () => {
    const requests = [await world.request(payment, 8000), await world.request(await world.pay(), 8000)];
    await limit(5000);
    const inputs = await Promise.all(requests.map(async ({ id }) => ({ id, digest: (await review(id)).digest })));
    await Promise.allSettled(inputs.map((input) => world.as(FIRST, refundLess, { ...input, amountMinor: 3000 })));
    const statuses = (await world.as(OWNER, listRefunds)).data.map(({ status }) => status);
    expect(statuses.sort()).toEqual(["approved", "awaiting_approval", "rejected"]);
  });

  it.each([
    [{ destination: "acct_seller", applicationFee: 500 }, '{"reverseTransfer":true,"refundApplicationFee":true}'],
    [{ destination: "acct_seller" }, '{"reverseTransfer":true,"refundApplicationFee":false}'],
    [{}, null],
  ])("stores only the transfer terms that apply to the charge %j", async (charge, stored) => {
    await world.sql(
      "update connections set transfer_terms = ?",
      '{"reverseTransfer":true,"refundApplicationFee":true}',
    );
    payment = await world.pay(10_000, charge);
    const { less } = await asked();
    await less(3000);
    expect(await world.sql("select transfer_terms as stored from refunds")).toEqual([{ stored }, { stored }]);
  });

  it("keeps the transfer terms that the reviewer was shown", async () => {
    const choose = (reverseTransfer) =>
      world.sql(
        "update connections set transfer_terms = ?",
        JSON.stringify({ reverseTransfer, refundApplicationFee: false }),
      );
    payment = await world.pay(10_000, { destination: "acct_seller" });
    await choose(true);
    const { less } = await asked();
    await choose(false);
    await less(3000);
    await world.drain();
    expect(world.stripe.refundsOf(payment)).toMatchObject([{ amount: 3000, transfer_reversal: expect.any(String) }]);
  });

  it.each([
    [
      "a ceiling",
      "forbidden",
      3000,
      () => world.as(OWNER, saveMember, { email: FIRST, role: "approver", ceilings: { usd: 2000 }, replaces: true }),
    ],
    ["a rule", "refused_by_rule", 3000, () => rule({ refuseAboveMinor: 2000 })],
    ["a limit", "limit_exceeded", 3000, () => limit(2000)],
    ["an amount that is not less", "invalid_request", 8000, () => {}],
    [
      "a dispute since the page was read",
      "stale_review",
      3000,
      () => world.stripe.dispute(payment, { refundable: true }),
    ],
  ])("leaves the original open when %s refuses it", async (_name, code, amountMinor, change) => {
    const { id, less } = await asked();
    await change();
    await world.drain();
    await expect(less(amountMinor)).rejects.toMatchObject(refusal(code));
    expect((await world.as(OWNER, listRefunds)).data).toMatchObject([{ id, status: "awaiting_approval" }]);
  });
});

describe("a staff refund", () => {
  const ask = async (email, amountMinor = 2500) =>
    (await world.as(email, requestAsStaff, { paymentId: payment, requestKey: "form-1", amountMinor })).refund;

  it("is made once, is approved by no rule and not by its maker, and counts against the limits", async () => {
    await limit(3000);
    await rule({ byRuleUpToMinor: 5000 });
    await expect(ask(FIRST, 3001)).rejects.toMatchObject(refusal("limit_exceeded"));
    const [{ id, status }, again] = [await ask(FIRST), await ask(FIRST)];
    expect([status, again.id]).toEqual(["awaiting_approval", id]);
    await expect(world.approve(id, FIRST)).rejects.toMatchObject(refusal("forbidden"));
    await expect(world.as(AGENTS[0], cancelRefund, { id })).rejects.toMatchObject(refusal("forbidden"));
    await world.approve(id, SECOND);
    await world.drain();
    expect(world.paidOut(payment)).toEqual([2500]);
    expect(JSON.stringify(await world.as(AGENTS[0], getRefund, { id }))).not.toContain("@sample");
  });

  it.each([OWNER, FIRST])("gives %s one vote on their own, as an owner or where an owner allows it", async (email) => {
    if (email !== OWNER) await world.sql("update workspaces set makers_may_vote = 1");
    await rule({ twoApproversAboveMinor: 2000 });
    const { id } = await ask(email);
    await world.approve(id, email);
    await world.approve(id, email);
    expect(await review(id)).toMatchObject({ status: "awaiting_approval", votes: [email] });
  });

  it("can be withdrawn by its maker, and by no other approver", async () => {
    const { id } = await ask(FIRST);
    await expect(world.as(SECOND, cancelRefund, { id })).rejects.toMatchObject(refusal("forbidden"));
    expect((await world.as(FIRST, cancelRefund, { id })).status).toBe("canceled");
  });
});

it("a decision that is sent twice is answered twice alike", async () => {
  const [approved, rejected] = [await world.request(payment, 1000), await world.request(await world.pay(), 1000)];
  const { digest } = await review(approved.id);
  for (const isNew of [true, false]) {
    expect((await world.as(FIRST, approveRefund, { id: approved.id, digest })).changed).toBe(isNew);
    expect((await world.as(FIRST, rejectRefund, { id: rejected.id })).changed).toBe(isNew);
    await world.drain();
  }
  await expect(world.as(SECOND, approveRefund, { id: approved.id, digest })).rejects.toMatchObject(
    refusal("wrong_status"),
  );
});

it("a refund that fails at its first send needs a person", async () => {
  const { id } = await world.approved(["refused_no_code"]);
  await world.drain();
  expect((await review(id)).refund).toMatchObject({ status: "failed", attention: "failed" });
});
