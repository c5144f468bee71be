import Papa from "papaparse";
import { beforeEach, expect, it } from "vitest";
import { movementColumns } from "../../src/console/reports/csv.ts";
import { csvOf } from "../../src/console/reports/csv-file.ts";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { memberAt } from "../../src/features/auth/access.ts";
import { requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { exportMovements } from "../../src/features/reports/operations/reports.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, WORKSPACE_ID, World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

async function stream(period = {}) {
  const { agents, pages } = await world.as(OWNER, exportMovements, period);
  return csvOf(movementColumns(await memberAt(world.services, OWNER, { workspaceId: WORKSPACE_ID }), agents), pages);
}
const bytesOf = async (period) => Buffer.from(await new Response(await stream(period)).arrayBuffer());
const rowsOf = async (period) =>
  Papa.parse((await bytesOf(period)).toString(), { header: true, skipEmptyLines: true }).data;

async function refund(payment, amountMinor) {
  const { id } = await world.request(payment, amountMinor);
  await world.approve(id);
  await world.drain();
  return world.refund(id);
}

it("puts a late failure on its own date, and leaves the closed month as it was", async () => {
  world.now = Date.parse("2027-04-01T03:59:59Z");
  const { providerRefundId } = await refund(await world.pay(), 2500);
  const march = { from: "2027-03-01", to: "2027-03-31" };
  const closed = await bytesOf(march);
  world.now += 3 * DAY_MS;
  world.stripe.setRefundStatus(providerRefundId, "failed");
  await world.drain();

  expect(await bytesOf(march)).toEqual(closed);
  const common = {
    agent: "agt_0",
    approved_by: OWNER,
    provider_refund_id: providerRefundId,
    balance_transaction: expect.stringMatching(/^txn_/),
  };
  expect(await rowsOf(march)).toMatchObject([{ date: "2027-03-31", type: "refund", amount: "25.00", ...common }]);
  expect(await rowsOf({ from: "2027-04-01" })).toMatchObject([
    { date: "2027-04-03", type: "reversal", amount: "-25.00", amount_minor: "-2500", ...common },
  ]);
});

it("ends each row with the reference, the reason, the source, the invoice and the credit note", async () => {
  const input = {
    paymentId: await world.pay(),
    amountMinor: 100,
    requestKey: "k",
    reference: "=T-7",
    reason: "damaged",
  };
  await world.approve((await world.as("agt_0", requestRefund, input)).id);
  await world.drain();
  const [row] = await rowsOf({});
  expect(Object.entries(row).slice(-5)).toEqual([
    ["reference", "'=T-7"],
    ["reason", "damaged"],
    ["source", "refundgate"],
    ["invoice", ""],
    ["credit_note", ""],
  ]);
});

it.each([
  ['José "Pepe" Pérez, Jr.\nMéxico', 'José "Pepe" Pérez, Jr.\nMéxico'],
  ["=1+1", "'=1+1"],
  ["+1+1", "'+1+1"],
  ["-1+1", "'-1+1"],
  ["@SUM(A1)", "'@SUM(A1)"],
  ["=1+1\nmore", "'=1+1\nmore"],
  ["a;=1+1", "a;'=1+1"],
])("keeps %j as text", async (text, cell) => {
  await refund(await world.pay(100, { name: text, metadata: { order_id: text } }), 100);
  expect(await rowsOf({})).toMatchObject([{ customer: cell, order_id: cell }]);
  expect([...(await bytesOf({})).subarray(0, 3)]).toEqual([0xef, 0xbb, 0xbf]);
});

it("streams 100,000 rows, reading only as fast as they are taken", async () => {
  await refund(await world.pay(), 1);
  await world.sql(`with recursive copies(number) as (select 1 union all select number + 1 from copies where number < 99999)
    insert into events select payment_id, sequence + number, step_id, workspace_id, refund_id, at - number / 3000, type, status, actor, detail, answer, moved_minor, facts
    from events, copies where moved_minor <> 0`);
  let pagesRead = 0;
  const transact = world.database.transact.bind(world.database);
  world.database.transact = (batch) => {
    pagesRead += batch.filter(({ sql }) => sql.includes('"moved_minor" <> 0')).length;
    return transact(batch);
  };
  let [lines, chunks] = [0, 0];
  for await (const chunk of await stream()) {
    lines += Buffer.from(chunk).toString().split("\r\n").length - 1;
    await new Promise((later) => setImmediate(later));
    expect(pagesRead).toBeLessThanOrEqual(++chunks + 1);
    expect(chunk.length).toBeLessThan(1_000_000);
  }
  expect(lines).toBe(100_001);
});
