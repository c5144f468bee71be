/** The statement, its rows, the CSV and the provider's own list tell one story. */
import Papa from "papaparse";
import { expect, it } from "vitest";
import { movementColumns } from "../../src/console/reports/csv.ts";
import { csvOf } from "../../src/console/reports/csv-file.ts";
import { LINES, sumOf } from "../../src/core/money/statement.ts";
import { addDays, DAY_MS, HOUR_MS, localDay, MINUTE_MS, startOfDay } from "../../src/core/time/calendar.ts";
import { memberAt } from "../../src/features/auth/access.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { exportMovements, getOverview, listLineRows } from "../../src/features/reports/operations/reports.ts";
import { rejectRefund } from "../../src/features/review/operations/review.ts";
import { seededRandom } from "../simulation/chaotic-world.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, OWNER, STRIPE_KEY, WORKSPACE_ID, World } from "../support/world.ts";

let world: World;
async function open(timeZone, time) {
  world = await new World(new SqliteDatabase()).setUp({ timeZone });
  world.now = Date.parse(time);
}

const overview = (period) => world.as(OWNER, getOverview, period);
const usd = async (period) => (await overview(period)).statements.find(({ currency }) => currency === "usd")?.lines;
const total = (rows, amountOf) => ({
  count: rows.length,
  amountMinor: rows.reduce((sum, row) => sum + Number(amountOf(row)), 0),
});

async function csv(input) {
  const { agents, pages } = await world.as(OWNER, exportMovements, input);
  const actor = await memberAt(world.services, OWNER, { workspaceId: WORKSPACE_ID });
  const text = await new Response(csvOf(movementColumns(actor, agents), pages)).text();
  return Papa.parse(text, { header: true, skipEmptyLines: true }).data;
}

async function rowsOf(input) {
  const { rows, paging } = await world.as(OWNER, listLineRows, input);
  return paging.next ? [...rows, ...(await rowsOf({ ...input, cursor: paging.next }))] : rows;
}

async function refund(payment, amountMinor, agent = AGENTS[0]) {
  const { id } = await world.request(payment, amountMinor, { agent });
  await world.approve(id);
  await world.drain();
  return (await world.refund(id)).providerRefundId;
}

async function settle(providerRefundId, status) {
  world.stripe.setRefundStatus(providerRefundId, status);
  await world.drain();
}

/** Three weeks of trade, much of it on either side of midnight. Returns what moved, as the provider saw it. */
async function trade(random, timeZone) {
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const book = [];
  const [callerChecks, pending] = [[], []];
  const note = (part, made, sign = 1) =>
    book.push({ ...made, part, day: localDay(world.now, timeZone), amount: sign * made.amount });
  const take = (list) => list.splice(Math.floor(random() * list.length), 1)[0];

  for (let turn = 0; turn < 45; turn++) {
    const midnight = startOfDay(addDays(localDay(world.now, timeZone), 1), timeZone);
    world.now = Math.max(world.now, pick([midnight - 1000, midnight, world.now + pick([0, 1, 5, 11]) * HOUR_MS]));
    const deed = pick(["pay", "pay", "pay", "outside", "outside", "fail", "fail", "hold", "hold", "release", "reject"]);
    if (deed === "fail" && callerChecks.length > 0) {
      const made = take(callerChecks);
      await settle(made.id, "failed");
      note(made.isOutside ? "elsewhere_reversed" : "reversed", made, -1);
      continue;
    }
    if (deed === "release" && pending.length > 0) {
      const made = take(pending);
      await settle(made.id, "succeeded");
      note("refunded", made);
      callerChecks.push(made);
      continue;
    }
    const [currency, amount] = [pick(["usd", "usd", "jpy"]), 1 + Math.floor(random() * 9000)];
    const payment = await world.pay(10_000, { currency });
    const made = { currency, amount, payment, sentOn: localDay(world.now, timeZone), isOutside: deed === "outside" };
    if (deed === "reject") {
      await world.as(OWNER, rejectRefund, { id: (await world.request(payment, amount)).id });
      note("rejected", made, 0);
      continue;
    }
    if (deed === "hold") world.stripe.scriptFaults(payment, ["pending_forever"]);
    made.id = made.isOutside
      ? world.stripe.refundOutside(payment, amount).id
      : await refund(payment, amount, pick(AGENTS));
    await world.drain();
    (deed === "hold" ? pending : callerChecks).push(made);
    if (deed !== "hold") note(made.isOutside ? "elsewhere" : "refunded", made);
  }
  return { book, pending };
}

const PARTS = { net: ["refunded", "reversed"], total: ["refunded", "reversed", "elsewhere", "elsewhere_reversed"] };

// Each but the last two runs across a change of the clocks. Santiago skips midnight, and Lord Howe moves half an hour.
it.each([
  ["America/New_York", "2027-03-07", 1],
  ["America/Santiago", "2027-08-29", 2],
  ["Australia/Lord_Howe", "2027-03-28", 3],
  ["Europe/London", "2027-10-24", 4],
  ["Asia/Kathmandu", "2027-12-24", 5],
  ["Pacific/Kiritimati", "2028-02-22", 6],
])("agrees for any period in %s from %s", async (timeZone, firstDay, seed) => {
  const random = seededRandom(seed);
  await open(timeZone, `${firstDay}T12:00:00Z`);
  await world.pay();
  const backup = await world.snapshot();
  const { book, pending } = await trade(random, timeZone);
  const all = { from: addDays(firstDay, -1), to: addDays(firstDay, 70) };
  const periods = Array.from({ length: 6 }, () => addDays(firstDay, Math.floor(random() * 20))).map((from) => ({
    from,
    to: addDays(from, Math.floor(random() ** 2 * 15)),
  }));

  for (const period of [all, ...periods]) {
    const { statements, tallies } = await overview(period);
    const [plain, withOutside] = [await csv(period), await csv({ ...period, outside: "true" })];
    const booked = book.filter(({ day }) => day >= period.from && day <= period.to);
    const held = pending.filter(({ sentOn }) => sentOn <= period.to).map((made) => ({ ...made, part: "pending" }));
    expect(sumOf(tallies, ["rejected"]).count).toBe(booked.filter(({ part }) => part === "rejected").length);
    for (const currency of ["jpy", "usd"]) {
      const lines = statements.find((statement) => statement.currency === currency)?.lines;
      for (const line of LINES) {
        const parts = PARTS[line] ?? [line];
        const moved = [...booked, ...held].filter((each) => each.currency === currency && parts.includes(each.part));
        const expected = total(moved, ({ amount }) => amount);
        const where = `${line} in ${currency}, ${period.from} to ${period.to}`;
        expect(lines?.[line] ?? total([]), where).toEqual(expected);
        expect(
          total(await rowsOf({ ...period, currency, line }), (row) => row.movedMinor),
          where,
        ).toEqual(expected);
        const file = { net: plain, total: withOutside }[line]?.filter((row) => row.currency === currency.toUpperCase());
        if (file)
          expect(
            total(file, (row) => row.amount_minor),
            where,
          ).toEqual(expected);
      }
    }
  }

  const whole = await overview(all);
  expect(whole.statements.map(({ currency }) => currency)).toEqual(["jpy", "usd"]);
  for (const { currency, lines } of whole.statements) {
    const payments = new Set(
      [...book, ...pending].filter((each) => each.currency === currency).map((each) => each.payment),
    );
    const atProvider = total([...payments].flatMap(world.paidOut), (amount) => amount);
    expect(lines.total.amountMinor + lines.pending.amountMinor).toBe(atProvider.amountMinor);
  }

  await world.restore(backup);
  await world.pay().catch(() => {});
  await world.drain();
  expect(await overview(all), "after a replay").toEqual(whole);

  await world.sql("delete from daily_totals");
  await world.sql("update daily_total_zones set time_zone = 'none'");
  expect(await overview(all), "after a recount").toEqual(whole);
});

it("books a late failure on the day it happened, while limits give it back to the day it was spent", async () => {
  await open("America/New_York", "2026-12-15T15:00:00Z");
  const made = [await refund(await world.pay(), 3300), await refund(await world.pay(), 7700)];
  for (const [index, day] of ["2026-12-22", "2027-01-01"].entries()) {
    world.now = Date.parse(`${day}T15:00:00Z`);
    await settle(made[index], "failed");
  }
  await refund(await world.pay(30_000), 27_280);
  expect((await usd({ from: "2026-12-22", to: "2027-01-20" })).net.amountMinor).toBe(16_280);
  expect((await usd({ month: "2026-12" })).net).toEqual({ count: 3, amountMinor: 7700 });
  expect(await world.sql("select day, spent_minor from usage where spent_minor <> 0")).toEqual([
    { day: "2027-01-01", spent_minor: 27_280 },
    { day: "all", spent_minor: 27_280 },
  ]);
});

it("moves rejections and outside refunds to their new days when the zone changes", async () => {
  await open("America/New_York", "2027-04-01T01:00:00Z");
  const payment = await world.pay();
  await world.as(OWNER, rejectRefund, { id: (await world.request(payment, 100)).id });
  world.stripe.refundOutside(payment, 500);
  await world.drain();
  const counts = async (month) => {
    const { statements, tallies } = await overview({ month });
    return [statements[0]?.lines.elsewhere.count ?? 0, sumOf(tallies, ["rejected"]).count];
  };
  expect([await counts("2027-03"), await counts("2027-04")]).toEqual([
    [1, 1],
    [0, 0],
  ]);
  await world.sql("update workspaces set time_zone = 'Asia/Tokyo'");
  expect([await counts("2027-03"), await counts("2027-04")]).toEqual([
    [0, 0],
    [1, 1],
  ]);
  expect(await world.sql("select time_zone from daily_total_zones")).toEqual([{ time_zone: "Asia/Tokyo" }]);
});

it("lets an outside refund that failed before its import cancel out on its own day, and pages through ties", async () => {
  await open("UTC", "2027-03-10T12:00:00Z");
  const { paymentIntentId } = world.stripe.createPayment(STRIPE_KEY, {
    amount: 9000,
    currency: "usd",
    email: "jo@sample.example",
  });
  world.stripe.refundOutside(paymentIntentId, 700);
  for (let count = 0; count < 55; count++) await settle(world.stripe.refundOutside(paymentIntentId, 10).id, "failed");
  world.now += 40 * DAY_MS;
  await world.as("agt_recorder", recordPayment, { providerPaymentId: paymentIntentId });
  expect(await usd({ month: "2027-04" })).toBeUndefined();
  expect((await usd({ month: "2027-03" })).total).toEqual({ count: 111, amountMinor: 700 });
  const rows = await rowsOf({ month: "2027-03", currency: "usd", line: "total" });
  expect(total(rows, (row) => row.movedMinor)).toEqual({ count: 111, amountMinor: 700 });
  const pagingAt = async (cursor) =>
    (await world.as(OWNER, listLineRows, { month: "2027-03", currency: "usd", line: "total", cursor })).paging;
  const { next: second } = await pagingAt();
  const { next: third, previous } = await pagingAt(second);
  expect([previous, await pagingAt(third)]).toEqual([undefined, { count: 111, previous: second }]);
  expect(await csv({})).toEqual([]);
  expect((await csv({ outside: "true" }))[0]).toMatchObject({
    source: "outside",
    customer: "jo@sample.example",
    provider_refund_id: expect.stringMatching(/^re_/),
    approved_by: "",
    agent: "",
  });
});

it("tallies each request by its agent, its reason, and how long a person took", async () => {
  await open("UTC", "2027-03-10T12:00:00Z");
  const ask = async (agent, amountMinor, reason) =>
    (
      await world.as(agent, requestRefund, {
        paymentId: await world.pay(),
        amountMinor,
        reason,
        requestKey: `${amountMinor}`,
      })
    ).id;
  await world.sql(
    `update workspaces set rules = '{"usd":{"byRuleUpToMinor":100,"twoApproversAboveMinor":null,"refuseAboveMinor":null}}'`,
  );
  await world.sql(
    "insert into limits (id, workspace_id, currency, period, amount_minor) values ('l', ?, 'usd', 'day', 99999)",
    WORKSPACE_ID,
  );
  const [slow, refused] = [await ask("agt_0", 900, "damaged"), await ask("agt_1", 800)];
  await ask("agt_0", 100, "wrong_item");
  await world.pass(10 * MINUTE_MS);
  await world.as(OWNER, rejectRefund, { id: refused });
  await world.pass(5 * HOUR_MS);
  await world.approve(slow);
  await world.drain();
  expect((await overview({})).tallies).toMatchObject([
    { agentId: "agt_0", part: "refunded", reason: "damaged", wait: "1d", count: 1, amountMinor: 900 },
    { agentId: "agt_0", part: "refunded", reason: "wrong_item", wait: null, count: 1, amountMinor: 100 },
    { agentId: "agt_1", part: "rejected", reason: null, wait: "1h", count: 1, amountMinor: 0 },
  ]);
});

it("reads the Overview from totals, and from no event", async () => {
  await open("UTC", "2027-03-10T12:00:00Z");
  for (const amount of [100, 200]) await refund(await world.pay(), amount);
  await world.sql("delete from events");
  await world.sql("delete from refunds");
  expect((await usd({ from: "2027-01-01", to: "2027-12-31" })).net).toEqual({ count: 2, amountMinor: 300 });
  expect(await world.sql("select day from usage")).toHaveLength(2);
});

it.each([
  [{ month: "2027-13" }, "month must be a month such as"],
  [{ month: "2027-01", to: "2027-01-05" }, "month cannot be given together"],
  [{ from: "2027-02-30" }, "from is not a day"],
  [{ from: "2027-01-01T00:00:00Z" }, "from must be a date, without a time"],
  [{ from: "2027-02-02", to: "2027-02-01" }, "to is before the first day"],
  [{ to: "2999-01-01", from: "2027-01-01" }, "to must be within 100 years"],
])("refuses the period %j", async (period, words) => {
  await open("UTC", "2027-03-10T12:00:00Z");
  await expect(overview(period)).rejects.toThrow(words);
});
