import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { cancelRefund } from "../../src/features/refunds/operations/refunds.ts";
import { listAttention } from "../../src/features/review/operations/attention.ts";
import { pause, previewResume, unpause } from "../../src/features/review/operations/pause.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { sweep } from "../../src/worker/cron.ts";
import { justBeforeStep } from "../support/interruptions.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

const refusal = (code) => ({ refusal: { code } });
const list = (input = {}) => world.as(OWNER, listAttention, input);
const counts = async () => Object.fromEntries((await list()).attention.map(({ trouble, count }) => [trouble, count]));
const look = async () => (await world.as(OWNER, previewResume)).seen;
const resume = (choice, seen) => world.as(OWNER, unpause, { choice, ...seen });
const stored = async (id) => (await world.as(OWNER, getReview, { id })).refund;
const SENT_BACK = { status: "awaiting_approval", review: { returnedBecause: { code: "sent_back" } } };

describe("what needs a person", () => {
  it("counts and pages all that a pause holds, behind a refund that failed at its first send", async () => {
    const failed = await world.approved();
    world.stripe.refundOutside(failed.payment, 10_000);
    await world.drain();
    await world.as(OWNER, pause);
    const held = [];
    for (let made = 0; made < 27; made++) held.push((await world.approved()).id);
    expect(await counts()).toEqual({ failed: 1, paused: 27 });
    await world.drain();
    expect(await counts()).toEqual({ failed: 1, paused: 27 });
    expect((await list()).records.map(({ refund }) => refund.id)).toEqual([failed.id]);

    const first = await list({ trouble: "paused" });
    const second = await list({ trouble: "paused", cursor: first.paging.next });
    expect([first.records.length, second.paging.next]).toEqual([25, undefined]);
    expect([...first.records, ...second.records].map(({ refund }) => refund.id).sort()).toEqual(held.sort());
    await world.as(OWNER, unpause);
    expect(await counts()).toEqual({ failed: 1 });
  });

  it("lists a refund that the provider holds up, until it goes", async () => {
    await world.approved();
    expect(await counts()).toEqual({});
    world.stripe.failNextReads(1, 500);
    await world.drain();
    expect(await counts()).toEqual({ held: 1 });
    await world.pass(HOUR_MS);
    expect(await counts()).toEqual({});
  });

  it.each([
    ["outcome_unknown", "contradicted", null, "unknown"],
    ["failed", "late_failure", null, "changed"],
    ["approved", "contradicted", '{"code":"keeps_failing"}', "changed"],
    ["approved", null, "A sentence of the first release.", "held"],
  ])("lists a refund once: %s, %s, %s", async (status, attention, waitingOn, trouble) => {
    await world.approved();
    await world.as(OWNER, pause);
    await world.sql("update refunds set status = ?, attention = ?, waiting_on = ?", status, attention, waitingOn);
    expect(await counts()).toEqual({ [trouble]: 1 });
  });
});

describe("resuming", () => {
  beforeEach(() => world.as(OWNER, pause));

  it("shows what will go for each currency, and does not promise a lapsed approval", async () => {
    await world.as(OWNER, addLimit, { amountMinor: 50_000, currency: "usd", period: "day" });
    await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 1000 });
    const old = await world.approved([], 4000);
    world.now += DAY_MS;
    await world.approved([], 2500);
    await world.approved([], 3000);
    await world.request(await world.pay(), 700);
    await world.approve((await world.request(await world.pay(900, { currency: "jpy" }), 500)).id);
    const { totals, seen } = await world.as(OWNER, previewResume);
    expect(totals).toEqual([
      { currency: "jpy", approval: "person", count: 1, amountMinor: 500 },
      { currency: "usd", approval: "lapsed", count: 1, amountMinor: 4000 },
      { currency: "usd", approval: "person", count: 2, amountMinor: 5500 },
      { currency: "usd", approval: "rule", count: 1, amountMinor: 700 },
    ]);
    await resume("send", seen);
    await world.drain();
    expect([world.posts().length, await world.status(old.id)]).toEqual([4, "awaiting_approval"]);
  });

  it("sends nothing unseen, even if the count and the total are the same", async () => {
    const { id } = await world.approved();
    const seen = await look();
    await world.as(OWNER, cancelRefund, { id });
    world.now += MINUTE_MS;
    await world.approved();
    await expect(resume("send", seen)).rejects.toMatchObject(refusal("stale_review"));
    await world.pass(HOUR_MS);
    expect(world.posts()).toEqual([]);
  });

  it.each(["send", "send_back"])("%s loses to an approval that lands just before it", async (choice) => {
    await world.approved();
    const { id } = await world.request(await world.pay(), 100);
    const journal = world.journal();
    const commit = journal.commit.bind(journal);
    journal.commit = async (proposal) => {
      journal.commit = commit;
      world.now += 5;
      await world.approve(id);
      return commit(proposal);
    };
    await expect(resume(choice, await look())).rejects.toMatchObject(refusal("busy"));
    await world.drain();
    expect(world.posts()).toEqual([]);
  });

  it("does not tell the slower of two taps that sending is still paused", async () => {
    await world.approved();
    const seen = await look();
    const slowTap = async (services, actor) => {
      await resume("send", seen);
      await world.drain();
      return unpause(services, actor, { choice: "send", ...seen });
    };
    await expect(world.as(OWNER, slowTap)).rejects.toMatchObject(refusal("busy"));
  });

  it("does not end a later pause", async () => {
    const seen = await look();
    await resume("send", seen);
    await world.as(OWNER, pause);
    await expect(resume("send", seen)).rejects.toMatchObject(refusal("stale_review"));
    await expect(resume("send_back", seen)).rejects.toMatchObject(refusal("stale_review"));
  });

  it.each([
    ["send", "send_back", "without sending any refund back"],
    ["send_back", "send", "were sent back"],
  ])("takes %s twice, and then refuses %s", async (choice, other, words) => {
    await world.approved();
    const seen = await look();
    await resume(choice, seen);
    await resume(choice, seen);
    await expect(resume(other, seen)).rejects.toThrow(words);
    expect(await world.sql("select action from audit where action like '%resumed%'")).toHaveLength(1);
  });

  it("sends back at once, even an approval from a clock that is ahead, and a new approval then goes", async () => {
    const first = await world.approved();
    await world.pass(HOUR_MS);
    const seen = await look();
    const late = await world.approved();
    world.now -= 50;
    await resume("send_back", seen);
    await world.pass(100);
    expect([await stored(first.id), await stored(late.id)]).toMatchObject([SENT_BACK, SENT_BACK]);
    expect(world.posts()).toEqual([]);
    await world.approve(first.id);
    await world.drain();
    expect(world.paidOut(first.payment)).toEqual([2500]);
  });

  it("holds against a send that was decided before the pause", async () => {
    await world.as(OWNER, unpause);
    const { id } = await world.approved();
    justBeforeStep(world, async () => {
      await world.as(OWNER, pause);
      await resume("send_back", await look());
    });
    await world.pass(HOUR_MS);
    expect([await stored(id), world.posts()]).toMatchObject([SENT_BACK, []]);
  });

  it("holds across a restore to before the pause", async () => {
    await world.as(OWNER, unpause);
    const { id } = await world.approved();
    const point = await world.snapshot();
    await world.as(OWNER, pause);
    await resume("send_back", await look());
    await world.restore(point);
    world.queue.splice(1);
    await world.drain();
    await sweep(world.services);
    await world.pass(2 * MINUTE_MS);
    expect([await stored(id), world.posts()]).toMatchObject([SENT_BACK, []]);
  });
});
