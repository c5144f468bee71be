/** What a bookkeeper reads and downloads. */
import { beforeEach, expect, it } from "vitest";
import { MAX_XLSX_ROWS } from "../../src/console/reports/xlsx-file.ts";
import { axisTicks } from "../../src/console/ui/charts.tsx";
import { startJob } from "../../src/platform/jobs/queries.ts";
import { getSignedIn, putBehindAccess } from "../support/access.ts";
import { openTransports } from "../support/transports.ts";
import { WORKSPACE_ID } from "../support/world.ts";
import { sheetOf } from "../support/xlsx.ts";

const BASE = `/admin/w/${WORKSPACE_ID}`;

let gateway;
let world;
beforeEach(async () => {
  gateway = await openTransports();
  ({ world } = gateway);
  putBehindAccess(gateway);
});

const get = (path) => getSignedIn(gateway, BASE + path);
const htmlAt = async (path) => (await get(path)).text();
const textAt = async (path) => (await htmlAt(path)).replace(/<[^>]+>/g, " ").replace(/\s+/g, " ");
const sheetAt = async (path, number = 1) => sheetOf(new Uint8Array(await (await get(path)).arrayBuffer()), number);
const notesAt = async (path) => (await sheetAt(path, 2)).map(({ note }) => note).join(" ");
const fileNameAt = async (path) => /"(.+)"/.exec((await get(path)).headers.get("Content-Disposition"))[1];

async function refund(orderId, amountMinor, currency = "usd") {
  const payment = await world.pay(10_000, { currency, metadata: { order_id: orderId } });
  const { id } = await world.request(payment, amountMinor);
  await world.approve(id);
  await world.drain();
  return world.refund(id);
}

it("keeps text as text in the Excel file, and writes amounts and dates as numbers", async () => {
  world.now = Date.parse("2027-04-01T03:00:00Z");
  const orders = ["00123", "SEP-12", "=1+1", "constructor", "__proto__"];
  for (const order of orders) await refund(order, 1205);
  const { providerRefundId } = await refund("yen", 700, "jpy");
  world.stripe.setRefundStatus(providerRefundId, "failed");
  await world.drain();

  const rows = await sheetAt("/export.xlsx?month=2027-03");
  expect(rows.map(({ order_id, amount, amount_minor }) => [order_id, amount, amount_minor]).sort()).toEqual(
    [...orders.map((order) => [order, 12.05, 1205]), ["yen", 700, 700], ["yen", -700, -700]].sort(),
  );
  // Day 46,477 is March 31, 2027, which it still was in New York.
  expect(rows[0]).toMatchObject({ date: 46_477, time_utc: 46_478.125 });
  expect(await sheetAt("/export.xlsx?month=2027-04")).toEqual([]);
});

it("fills an Excel file to its limit, and refuses one row more", async () => {
  await refund("1", 100);
  const addDirect = (from, to) =>
    world.sql(
      `with recursive n(i) as (select ${from} union all select i + 1 from n where i < ${to})
      insert into outside_refunds (payment_id, key, workspace_id, amount_minor, currency, state, created_at)
      select id, 're_' || i, workspace_id, 1, currency, 'succeeded', ${world.now} from payments, n`,
    );
  await addDirect(2, MAX_XLSX_ROWS);
  expect(await sheetAt("/export.xlsx?outside=true")).toHaveLength(MAX_XLSX_ROWS);
  await addDirect(1, 1);
  expect((await get("/export.xlsx?outside=true")).status).toBe(400);
  expect(await textAt("/export.xlsx?outside=true")).toMatch(/more than 5,000 rows.*download the CSV/);
});

it("says that a direct refund is pending until it succeeds, and counts it once", async () => {
  const { id } = world.stripe.refundOutside(await world.pay(), 3000);
  world.stripe.setRefundStatus(id, "pending");
  world.stripe.refundOutside(await world.pay(), 500);
  await world.drain();
  const pending = await textAt("/overview");
  expect(pending).toContain("$35.00 refunded in USD");
  expect(pending).toContain("$30.00 of the direct refunds is still pending.");
  expect(pending).toContain("Of which still pending 1 $30.00");
  const rows = await textAt("/statement?currency=usd&line=elsewhere_pending");
  expect([rows.includes("Direct refund Pending"), rows.includes("$5.00")]).toEqual([true, false]);
  const marks = async () =>
    Object.fromEntries((await sheetAt("/export.xlsx?outside=true")).map(({ amount, pending }) => [amount, pending]));
  expect(await marks()).toEqual({ 30: "yes", 5: undefined });
  expect(await notesAt("/export.xlsx?outside=true")).toContain("still pending: 1.");
  expect(await fileNameAt("/export.csv?outside=true")).toBe("refunds_test_1-pending.csv");
  expect(await fileNameAt("/export.csv")).toBe("refunds_test.csv");
  expect(await htmlAt("/export.csv?outside=true")).toContain(",source,invoice,credit_note\r\n");

  world.stripe.setRefundStatus(id, "succeeded");
  await world.drain();
  const settled = await textAt("/overview");
  expect(settled).toContain("$35.00 refunded in USD");
  expect(settled).not.toContain("still pending");
  expect(await marks()).toEqual({ 30: undefined, 5: undefined });
  expect(await fileNameAt("/export.csv?outside=true")).toBe("refunds_test.csv");
});

it("says which currencies the figures leave out", async () => {
  expect(await textAt("/overview")).toMatch(/covers .*USD\. Payments in other currencies are skipped/);
  const [{ id }] = await world.sql("select id from connections where provider = 'stripe'");
  await world.services.ledger.run(
    startJob({ connectionId: id, kind: "backfill" }, { from: 0, to: world.now }, world.now),
  );
  await world.sql(`update jobs set skipped = '{"gbp":2,"usd":1}' where connection_id = ?`, id);
  expect(await textAt("/overview")).toContain("skipped payments in GBP, so their refunds are missing");
  expect(await notesAt("/export.xlsx")).toContain("skipped payments in GBP, so their refunds are missing");
  expect(await fileNameAt("/export.csv?month=2027-03")).toBe("refunds_test_2027-03_skipped-GBP.csv");
});

it("names the order of a decision in the audit log, and links to it", async () => {
  const { paymentId } = await refund("00123", 1205);
  expect(await textAt("/audit")).toContain("Approved a refund of $12.05 for order 00123");
  expect(await htmlAt("/audit")).toContain(`href="${BASE}/payments/${paymentId}"`);
  expect(await htmlAt("/audit.csv")).toContain(",00123\r\n");
});

it.each([
  [
    [12_345, 80],
    [0, 5000, 10_000, 15_000],
  ],
  [
    [-3302, 9000],
    [-5000, 0, 5000, 10_000],
  ],
  [[1], [0, 1]],
  [[0], [0, 1]],
])("gives a chart of %j a round axis", (values, ticks) => {
  expect(axisTicks(values)).toEqual(ticks);
});
