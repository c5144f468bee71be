/** A decision that comes second is never reported as the one that counted. */
import { beforeEach, expect, it } from "vitest";
import { confirmBulk, draftBulk, getBulk } from "../../src/features/review/operations/bulk.ts";
import { getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { refundLess } from "../../src/features/review/operations/staff-refunds.ts";
import { saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { newWorld } from "../support/workerd.ts";
import { OWNER, type World } from "../support/world.ts";

const SECOND = "second@sample.example";
let world: World;
let id: string;

beforeEach(async () => {
  world = await newWorld();
  await world.as(OWNER, saveMember, { email: SECOND, role: "approver" });
  ({ id } = await world.request(await world.pay(), 2500));
});

it.each([
  ["Reject", rejectRefund, () => ({})],
  ["Refund less", refundLess, (digest) => ({ digest, amountMinor: 1000 })],
])("%s may be pressed twice, but a later person or note is told that it came too late", async (_, operation, more) => {
  const { digest } = await world.as(OWNER, getReview, { id });
  const press = (who, note) => world.as(who, operation, { id, note, ...more(digest) });
  await press(OWNER, "Past 30 days.");
  await press(OWNER, "Past 30 days.");
  await expect(press(SECOND, "Suspected fraud.")).rejects.toThrow(
    `${OWNER} had already decided this, and that decision stands. Your note for staff was not saved: “Suspected fraud.”`,
  );
  await expect(press(SECOND, undefined)).rejects.toThrow(/decision stands\.$/);
  await expect(press(OWNER, "Another note.")).rejects.toThrow(/^You had already.*Another note/);
});

it.each([
  ["reject", SECOND, undefined, ["no_longer_waiting", "rejected"]],
  ["reject", OWNER, undefined, ["no_longer_waiting", "rejected"]],
  ["approve", OWNER, undefined, ["approved", "no_longer_waiting"]],
  ["approve", OWNER, 1000, ["already_voted", "voted"]],
])(
  "of two bulk runs that %s (the other by %s, two votes above %s), one counts it",
  async (verb, other, above, told) => {
    await world.as(OWNER, saveRule, { currency: "usd", twoApproversAboveMinor: above });
    const runs = [];
    for (const who of [OWNER, other]) {
      world.now += 1;
      runs.push({ who, id: (await world.as(who, draftBulk, { verb, all: true })).id });
    }
    for (const run of runs) await world.as(run.who, confirmBulk, { id: run.id });
    await world.drain();
    const reports = await Promise.all(runs.map((run) => world.as(run.who, getBulk, { id: run.id })));
    expect(reports.map(({ rows }) => rows[0].item.outcome).sort()).toEqual(told);
  },
);
