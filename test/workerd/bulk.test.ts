/** The inbox's counts and filters, and bulk approval and rejection. */
import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { eraseCustomer } from "../../src/features/privacy/operations/erasure.ts";
import { cancelRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { confirmBulk, draftBulk, getBulk, listBulks } from "../../src/features/review/operations/bulk.ts";
import { getInbox, nextToDecide } from "../../src/features/review/operations/inbox.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, type World } from "../support/world.ts";

const [FIRST, SECOND] = ["first@sample.example", "second@sample.example"];
let world: World;

beforeEach(async () => {
  world = await newWorld();
  for (const email of [FIRST, SECOND]) await world.as(OWNER, saveMember, { email, role: "approver" });
});

async function ask(amountMinor = 2500, { agent = AGENTS[0], paid = {}, ...more } = {}) {
  world.now += 1000;
  const payment = await world.pay(10_000, paid);
  const input = { paymentId: payment, amountMinor, requestKey: payment, ...more };
  return { id: (await world.as(agent, requestRefund, input)).id, payment };
}

async function askEach(...amounts) {
  const asked = [];
  for (const amount of amounts) asked.push(await ask(amount));
  return asked;
}

const draft = async (input = {}, email = FIRST) =>
  (await world.as(email, draftBulk, { verb: "approve", all: !("ids" in input), ...input })).id;
const confirm = (id, words = {}, email = FIRST) => world.as(email, confirmBulk, { id, ...words });
const outcomes = async (id, email = FIRST) =>
  (await world.as(email, getBulk, { id })).rows.map(({ item }) => item.outcome);
const paidOut = (asked) => asked.map(({ payment }) => world.paidOut(payment));
const changeFirst = (changes) =>
  world.as(OWNER, saveMember, { email: FIRST, role: "approver", replaces: true, ...changes });
const capFirst = () => changeFirst({ ceilings: { usd: 3000 } });

async function run(id, email = FIRST) {
  await confirm(id, {}, email);
  await world.drain();
  return outcomes(id);
}

async function sweepAfter(ms) {
  world.now += ms;
  await sweep(world.services);
  await world.drain();
}

describe("the inbox", () => {
  it("totals each currency, and a list holds just what its filters show", async () => {
    const event = await ask(2500, { reference: "EVENT-7", reason: "order_canceled" });
    const large = await ask(5000, { agent: AGENTS[1] });
    const yen = await ask(500, { paid: { currency: "jpy" }, reason: "damaged" });
    expect((await world.as(FIRST, getInbox)).totals).toEqual([
      { currency: "jpy", count: 1, amountMinor: 500 },
      { currency: "usd", count: 2, amountMinor: 7500 },
    ]);
    await capFirst();
    for (const [filter, { id }, amountMinor] of [
      [{ reference: "event-" }, event, 2500],
      [{ agentId: AGENTS[1] }, large, 5000],
      [{ reason: "damaged" }, yen, 500],
      [{ mine: true }, event, 2500],
    ]) {
      const inbox = await world.as(FIRST, getInbox, filter);
      expect(inbox).toMatchObject({ awaiting: [{ refund: { id } }], totals: [{ count: 1, amountMinor }] });
      expect((await world.as(FIRST, getBulk, { id: await draft(filter) })).rows).toMatchObject([{ refund: { id } }]);
    }
  });

  it("leads round to the next request that the member can vote on, and never back to the same", async () => {
    const [a, , c] = await askEach(1000, 5000, 2000);
    await capFirst();
    const next = (after?) => world.as(FIRST, nextToDecide, { after });
    expect([await next(), await next(a.id), await next(c.id)]).toEqual([a.id, c.id, a.id]);
    await world.approve(a.id);
    expect([await next(a.id), await next(c.id)]).toEqual([c.id, undefined]);
  });
});

describe("approving many", () => {
  it("pays each once, however often it is confirmed, and nothing that came after the list", async () => {
    const asked = await askEach(1000, 2000);
    const id = await draft();
    asked.push(await ask());
    await Promise.all([confirm(id), confirm(id)]);
    expect(await run(id)).toEqual(["approved", "approved"]);
    await run(id);
    expect(paidOut(asked)).toEqual([[1000], [2000], []]);
    expect(JSON.stringify([...world.journalStorage]).match(/startBulk/g)).toHaveLength(1);
    expect(await world.as(SECOND, listBulks)).toMatchObject([{ id, finishedAt: world.now, dueAt: null }]);
  });

  it("leaves out concerns and what is over the ceiling, and never tries them later", async () => {
    const asked = await askEach(1000, 5000, 2000);
    await world.request(asked[0].payment, 500);
    await capFirst();
    const id = await draft({ ids: asked.map((each) => each.id) });
    expect(await outcomes(id)).toEqual(["concern", "not_allowed", null]);
    await changeFirst({});
    expect(await run(id)).toEqual(["concern", "not_allowed", "approved"]);
    expect(paidOut(asked)).toEqual([[], [], [2000]]);
  });

  it("has the machine refuse a concern that reached the list", async () => {
    const { id: refundId, payment } = await ask();
    await world.request(payment, 500);
    const id = await draft({ ids: refundId });
    await expect(confirm(id)).rejects.toMatchObject(refusal("invalid_request"));
    await world.sql("update bulk_items set outcome = null, is_left_out = 0");
    expect(await run(id)).toEqual(["facts_changed"]);
  });

  it("judges each again at its turn: its facts, its status and the limits", async () => {
    const asked = await askEach(1000, 1000, 2000, 2000);
    const id = await draft();
    await world.as(OWNER, addLimit, { amountMinor: 3000, currency: "usd", period: "day" });
    await world.sql("update refunds set expires_at = expires_at + 1 where id = ?", asked[0].id);
    await world.as(AGENTS[0], cancelRefund, { id: asked[1].id });
    const [changed, canceled, ...rivals] = await run(id);
    expect([changed, canceled, rivals.sort()]).toEqual(["facts_changed", "no_longer_waiting", ["approved", "no_room"]]);
    expect(paidOut(asked).flat()).toEqual([2000]);
  });

  it("leaves out what will not fit the limits, in order, and pays just what it showed", async () => {
    await world.as(OWNER, addLimit, { amountMinor: 5000, currency: "usd", period: "day" });
    await world.as(OWNER, addLimit, { amountMinor: 1000, currency: "usd", period: "day", appliesTo: AGENTS[1] });
    await world.as(OWNER, saveRule, { currency: "usd", twoApproversAboveMinor: 4000 });
    const asked = [
      ...(await askEach(4500, 3000, 2001)),
      await ask(600, { agent: AGENTS[1] }),
      await ask(401, { agent: AGENTS[1] }),
      ...(await askEach(1400, 1)),
      await ask(500, { paid: { currency: "jpy" } }),
    ];
    expect(await outcomes(await draft({ verb: "reject" }))).toEqual(asked.map(() => null));
    const id = await draft();
    expect(await outcomes(id)).toEqual([null, null, "no_room", null, "no_room", null, "no_room", null]);
    await run(id);
    expect(paidOut(asked)).toEqual([[], [3000], [], [600], [], [1400], [], [500]]);
  });

  it("takes only the customer that the filter names", async () => {
    const ann = await ask(1000, { paid: { name: "Ann Pérez", email: "ann@sample.example" } });
    await ask(2000, { paid: { name: "Joann Pérez", email: "joann@sample.example" } });
    for (const customer of ["ANN@sample.example", "ann PEREZ"]) {
      expect((await world.as(FIRST, getInbox, { customer })).totals).toMatchObject([{ count: 1, amountMinor: 1000 }]);
      const { rows } = await world.as(FIRST, getBulk, { id: await draft({ customer }) });
      expect(rows).toMatchObject([{ refund: { id: ann.id } }]);
    }
    const pasted =
      "Müller's Jörg-Ülf O'Neil aa bb cc dd ee ff gg hh ii jj kk ll 12345 23456 34567 a@b.co c@d.co e@f.co";
    for (const customer of ["nobody", "%", "#", "ann smith", pasted, pasted.replaceAll(/\b[a-l]{2} /g, "")])
      expect((await world.as(FIRST, getInbox, { customer })).totals).toEqual([]);
  });

  it("gives one vote of two, and does not call it an approval", async () => {
    await world.as(OWNER, saveRule, { currency: "usd", twoApproversAboveMinor: 2000 });
    const asked = await askEach(2500);
    expect(await run(await draft())).toEqual(["voted"]);
    expect([await outcomes(await draft()), paidOut(asked)]).toEqual([["already_voted"], [[]]]);
    expect(await run(await draft({}, SECOND), SECOND)).toEqual(["approved"]);
    expect(paidOut(asked)).toEqual([[2500]]);
  });

  it.each(["approve", "reject"])("does not %s for a member who no longer may", async (verb) => {
    const { id: refundId } = await ask();
    const id = await draft({ verb });
    await confirm(id);
    await changeFirst({ role: "viewer" });
    await world.drain();
    expect([await outcomes(id), await world.status(refundId)]).toEqual([["not_allowed"], "awaiting_approval"]);
  });
});

describe("a draft", () => {
  it("is its maker's alone, decides nothing, and is deleted after an hour", async () => {
    const { id: refundId } = await ask();
    const id = await draft();
    await expect(confirm(id, {}, SECOND)).rejects.toMatchObject(refusal("not_found"));
    await world.deliver({ body: { type: "bulk", id }, attempts: 1 });
    world.now += HOUR_MS;
    await expect(confirm(id)).rejects.toMatchObject(refusal("not_found"));
    await sweepAfter(0);
    expect(await world.sql("select id from bulks union all select bulk_id from bulk_items")).toEqual([]);
    expect(await world.status(refundId)).toBe("awaiting_approval");
  });

  it("takes nothing from another workspace, and no more than 1,000", async () => {
    const { id } = await ask();
    await world.addWorkspace("ws_other", "UTC");
    const elsewhere = (operation, input) => world.as(OWNER, operation, input, world.services, "ws_other");
    await expect(elsewhere(draftBulk, { verb: "reject", ids: id })).rejects.toMatchObject(refusal("refund_not_found"));
    await expect(elsewhere(getBulk, { id: await draft({}, OWNER) })).rejects.toMatchObject(refusal("not_found"));
    await expect(draft({ ids: Array(1001).fill(id) })).rejects.toThrow("1 to 1000");
  });
});

describe("a run", () => {
  it("survives a lost wake-up message, and its report is deleted after 30 days", async () => {
    const asked = await askEach(1000);
    const id = await draft();
    await confirm(id);
    world.queue.length = 0;
    await sweepAfter(2 * HOUR_MS);
    expect([await outcomes(id), paidOut(asked)]).toEqual([["approved"], [[1000]]]);
    await sweepAfter(30 * DAY_MS);
    expect(await world.as(FIRST, listBulks)).toEqual([]);
  });

  it("reports what it did before a crash, though its member has lost the role since", async () => {
    await ask();
    const id = await draft({ verb: "reject" });
    await confirm(id);
    const crash = () => {
      throw new Error("Crashed before the page was recorded");
    };
    const [wakeUp] = world.queue.splice(0).filter(({ body }) => body.type === "bulk");
    await world.deliver(wakeUp, { ...world.services, journal: crash });
    expect(await outcomes(id)).toEqual([null]);
    await changeFirst({ role: "viewer" });
    await sweepAfter(MINUTE_MS);
    expect(await outcomes(id)).toEqual(["rejected"]);
  });

  it("goes on past a request that gives no answer, and gives that one up after an hour", async () => {
    const [broken] = await askEach(1000, 2000);
    const id = await draft();
    world.runners.set(broken.id, { execute: () => Promise.reject(new Error("Unreachable")) });
    expect(await run(id)).toEqual([null, "approved"]);
    await sweepAfter(HOUR_MS + 1);
    expect(await outcomes(id)).toEqual(["kept_failing", "approved"]);
  });

  it("survives a restore to before its draft", async () => {
    const asked = await askEach(1000, 2000);
    const before = await world.snapshot();
    const id = await draft();
    await confirm(id);
    await world.restore(before);
    await sweepAfter(MINUTE_MS);
    await sweepAfter(MINUTE_MS);
    expect([await outcomes(id), paidOut(asked).flat()]).toEqual([
      ["approved", "approved"],
      [1000, 2000],
    ]);
  });
});

describe("rejecting many", () => {
  it("includes concerns, gives each the words, and leaves none of them after an erasure", async () => {
    const { id: refundId, payment } = await ask(2500, { paid: { email: "jo@sample.example" } });
    await world.request(payment, 500);
    const id = await draft({ verb: "reject" });
    await confirm(id, { message: "Sorry, Josephine", note: "Josephine rang twice" });
    await world.drain();
    expect(await outcomes(id)).toEqual(["rejected", "rejected"]);
    const { refund, events } = await world.as(OWNER, getReview, { id: refundId });
    expect([refund.decisionNote, events.at(-1).staffNote]).toEqual(["Sorry, Josephine", "Josephine rang twice"]);

    await world.as("agt_recorder", eraseCustomer, { customer: "jo@sample.example" });
    expect(JSON.stringify([await world.snapshot(), [...world.journalStorage]])).not.toContain("Josephine");
  });
});
