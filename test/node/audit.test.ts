import Papa from "papaparse";
import { beforeEach, expect, it } from "vitest";
import { auditColumns, detailsOf } from "../../src/console/reports/audit-words.ts";
import { csvOf } from "../../src/console/reports/csv-file.ts";
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { cancelRefund } from "../../src/features/refunds/operations/refunds.ts";
import { exportAudit, getAudit } from "../../src/features/reports/operations/audit.ts";
import { getReview, rejectRefund } from "../../src/features/review/operations/review.ts";
import { refundLess, requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, STRIPE_CONNECTION, WORKSPACE_ID, World } from "../support/world.ts";

const APPROVER = "approver@sample.example";
let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  await world.sql(
    "insert into members (workspace_id, email, role, ceilings) values (?, ?, 'approver', '{}')",
    WORKSPACE_ID,
    APPROVER,
  );
  await world.sql("update agents set name = 'Support' where id = 'agt_0'");
});

const read = (input = {}) => world.as(OWNER, getAudit, input);
const actions = async (input = {}) => (await read(input)).entries.map(({ action }) => action);
const log = (action, before, after, { actor = OWNER, at = world.now, workspaceId = WORKSPACE_ID } = {}) =>
  world.sql(
    "insert into audit (workspace_id, kind, at, actor, action, before, after) values (?, 'change', ?, ?, ?, ?, ?)",
    ...[workspaceId, at, actor, action, before && JSON.stringify(before), after && JSON.stringify(after)],
  );

async function ask(amountMinor) {
  world.now += HOUR_MS;
  return (await world.request(await world.pay(), amountMinor)).id;
}

async function download(input = {}) {
  const columns = auditColumns({ name: "World", mode: "test", timeZone: "America/New_York" });
  const text = await new Response(csvOf(columns, await world.as(OWNER, exportAudit, input))).text();
  return { text, rows: Papa.parse(text, { header: true, skipEmptyLines: true }).data };
}

it("holds what people decided, and nothing that an agent or Refundgate did", async () => {
  await world.sql(
    `update workspaces set rules = '{"usd":{"byRuleUpToMinor":null,"twoApproversAboveMinor":5000,"refuseAboveMinor":null}}'`,
  );
  const large = await ask(6000);
  await world.approve(large, APPROVER);
  await world.approve(large);
  await world.drain();
  await world.as(APPROVER, rejectRefund, { id: await ask(200) });
  await world.as(OWNER, cancelRefund, { id: await ask(300) });
  await world.as("agt_0", cancelRefund, { id: await ask(400) });
  const id = await ask(900);
  await world.as(OWNER, refundLess, {
    id,
    digest: (await world.as(OWNER, getReview, { id })).digest,
    amountMinor: 500,
  });
  world.now += HOUR_MS;
  await world.as(APPROVER, requestAsStaff, { paymentId: await world.pay(), requestKey: "form", amountMinor: 700 });

  const { entries, people } = await read();
  expect(entries.map(({ who, action, after }) => [who, action, after.askedForBy]).reverse()).toEqual([
    [APPROVER, "Gave the first of two approvals to a refund of $60.00", "Support"],
    [OWNER, "Approved a refund of $60.00", "Support"],
    [APPROVER, "Rejected a refund of $2.00", "Support"],
    [OWNER, "Canceled a refund of $3.00", "Support"],
    [OWNER, "Rejected a refund of $9.00 in favor of $5.00", "Support"],
    [OWNER, "Requested a refund of $5.00", "Support"],
    [OWNER, "Approved a refund of $5.00", "Support"],
    [APPROVER, "Requested a refund of $7.00", APPROVER],
  ]);
  expect(people.map(({ id }) => id)).toEqual([APPROVER, OWNER]);
  expect(await actions({ kind: "rejection", person: APPROVER.toUpperCase() })).toEqual(["Rejected a refund of $2.00"]);
  expect(await actions({ kind: "approval" })).toHaveLength(3);
  expect(await actions({ kind: "change" })).toEqual([]);

  await world.addWorkspace("ws_other", "UTC");
  expect(await world.as(OWNER, getAudit, {}, world.services, "ws_other")).toMatchObject({
    entries: [],
    people: [],
    paging: { count: 0 },
  });
});

it("names what old entries give by id, and keeps an id that names nothing here", async () => {
  await world.addAgents("ws_other", ["agt_foreign"], []);
  await world.sql("update agents set name = 'Foreign' where id = 'agt_foreign'");
  await log(
    JSON.stringify({ code: "unnamed_limit_edited", edit: "changed" }),
    { limit: "$1.00 a day", appliesTo: "agt_0" },
    { limit: "$2.00 a day", appliesTo: "agt_0" },
  );
  await log("Added the agent Support", null, { connectionIds: [STRIPE_CONNECTION, "agt_foreign"] });
  expect((await read()).entries.map((entry) => [entry.action, ...detailsOf(entry)])).toEqual([
    ["Added the agent Support", "Connections: Stripe, agt_foreign"],
    ["Changed a limit for Support", "Limit: $1.00 a day → $2.00 a day"],
  ]);
});

it("takes dates in the workspace's zone, with both days included", async () => {
  const midnight = Date.parse("2027-03-01T05:00:00Z");
  for (const [action, at] of Object.entries({ before: -1, first: 0, last: DAY_MS - 1, after: DAY_MS }))
    await log(action, null, null, { at: midnight + at });
  expect(await actions({ from: "2027-03-01", to: "2027-03-01" })).toEqual(["last", "first"]);
});

it("pages both ways and exports each entry once, though many share a millisecond", async () => {
  const { id } = await world.approved();
  await world.sql(
    `with recursive n(i) as (select 1 union all select i + 1 from n where i < 1100)
     insert into events (payment_id, sequence, step_id, workspace_id, refund_id, at, type, status, actor, moved_minor)
     select 'pay_' || (i % 7), i, i, ?, ?, ? - i / 80, iif(i % 2, 'approved', 'rejected'), 'approved', (i % 3) || '@sample.example', 0 from n`,
    ...[WORKSPACE_ID, id, world.now],
  );
  for (let index = 0; index < 60; index++) await log(`Change ${index}`, null, null, { at: world.now - (index % 4) });

  const cursors = [];
  const seen = [];
  let cursor;
  do {
    const { entries, paging } = await read({ cursor });
    expect(paging.previous).toBe(cursors.at(-1));
    expect(paging.count).toBeGreaterThan(1000);
    cursors.push(cursor);
    seen.push(...entries);
    cursor = paging.next;
  } while (cursor);
  expect([seen.length, new Set(seen.map((entry) => entry.id)).size]).toEqual([1161, 1161]);
  expect((await download()).rows.map(({ who, action }) => who + action)).toEqual(
    seen.map(({ who, action }) => who + action),
  );
  expect((await read({ kind: "change" })).paging.count).toBe(60);
});

it("exports nothing about a customer, and nothing that a spreadsheet would run", async () => {
  await world.sql("update agents set name = '=1+1' where id = 'agt_0'");
  const payment = await world.pay(1000, { name: "Zyxa (sample)", email: "zyx@sample.example" });
  const { id } = await world.request(payment, 150, { requestKey: "zyx-1" });
  await world.as(OWNER, rejectRefund, { id, message: "Sorry, Zyxa", note: "Zyxa again" });
  await world.request(payment, 9999, { requestKey: "zyx-2" }).catch(() => {});

  const [decisions, refusals] = [await download(), await download({ kind: "refusal" })];
  expect(decisions.rows).toMatchObject([
    { kind: "rejection", who: OWNER, amount: "1.50", currency: "USD", refund_id: id },
  ]);
  expect(refusals.rows).toMatchObject([{ who: "'=1+1", action: "Amount exceeds refundable" }]);
  expect(decisions.text + refusals.text).not.toMatch(/zyx/i);
});
