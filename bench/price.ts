/** What Cloudflare would charge beyond the paid plan's allowances, for a refund and for waiting, from counted operations. */
import { setTimeout as sleep } from "node:timers/promises";
import { Refundgate } from "../src/client/refundgate.ts";
import { HOUR_MS } from "../src/core/time/calendar.ts";
import { importFrom, median, printTable, Stage } from "./stage.ts";

const COUNT = 50;
const WAITERS = 10;
/** Two whole polls, each with the client's gap after it. */
const WAIT_MS = 2 * 25_250;
const SENDS = 12;
const SETTLE_MS = 1000;
/** A key's last use is written too seldom for the meter to see it. */
const LAST_USE_ROWS_AN_HOUR = 4;

/** Dollars for a million. A message is three queue operations; an object's millisecond is billed at 128 MB. */
const PRICES = {
  requests: 0.3,
  trips: 0,
  rowsRead: 0.001,
  rowsWritten: 1,
  objectCalls: 0.15,
  objectMs: 12.5 * 0.128e-3,
  journalCalls: 0.15,
  journalMs: 12.5 * 0.128e-3,
  storageRowsRead: 0.001,
  storageRowsWritten: 1,
  messages: 3 * 0.4,
};
/** Processor time is not metered locally, so it is allowed for. */
const CPU = { price: 0.02, msPerRefund: 20, msPerPoll: 5, msPerTrip: 1 };

const costOf = (counts) => Object.entries(PRICES).reduce((sum, [unit, price]) => sum + counts[unit] * price, 0);

/** What `work` used, scaled to one refund or one hour. */
async function meterRow(stage, part, scale, work) {
  await stage.meter();
  await work();
  await sleep(SETTLE_MS);
  const counts = Object.fromEntries(Object.entries(await stage.meter()).map(([unit, total]) => [unit, total * scale]));
  return { part, ...counts, "$ a million": costOf(counts) };
}

/** Recorded by the Worker itself. A row that was written for it would differ from Stripe's, and be indexed again. */
async function recordPayments(stage) {
  const { stripe, stripeKey, recorderKey } = stage.sandbox;
  const ids = [];
  for (let number = 0; number < COUNT; number++) {
    const { paymentIntentId } = stripe.createPayment(stripeKey, {
      amount: 10_000,
      currency: "usd",
      name: `Sample Customer ${number}`,
      email: `sample-${number}@customer.example`,
      metadata: { order_id: `PRICE-${number}` },
    });
    const body = { providerPaymentId: paymentIntentId };
    ids.push(JSON.parse(await stage.call("/v1/payments", { body, key: recorderKey })).id);
  }
  return ids;
}

async function priceRefund(stage, title) {
  const { sandbox } = stage;
  const rows = [];
  const part = async (name, work) => rows.push(await meterRow(stage, name, 1 / COUNT, work));
  const payments = await recordPayments(stage);
  const ids = [];
  const ours = (sql) =>
    sandbox.db
      .prepare(`${sql} due_at is not null and id in (select value from json_each(?))`)
      .bind(JSON.stringify(ids));

  await stage.call("/prune");
  sandbox.stripe.webhookMode = "normal";
  await part("Request, review page, approval, send, webhook", async () => {
    for (const id of payments) {
      const refund = await stage.request(id);
      await stage.call(`/admin/refunds/${refund.id}`);
      await Promise.all([stage.sent(refund.id), stage.approve(refund)]);
      await stage.settled();
      ids.push(refund.id);
    }
  });
  await part("One status read", async () => {
    for (const id of ids) await stage.call(`/v1/refunds/${id}`);
  });
  await part("Pruning the journal", () => stage.call("/prune"));

  // The sample data's own work is done first, so that it is not counted.
  await sandbox.tickCron();
  await sleep(11_000);
  const watched = (more = "") => ours(`select count(*) as refunds from refunds where ${more}`).first("refunds");
  for (let watch = 1; (await watched()) > 0; watch++) {
    // Ages each refund to the time of its next watch.
    const now = Date.now();
    await ours(`update refunds set status_since = status_since - (due_at - ${now}), due_at = ${now} where`).run();
    await part(`Watch ${watch}`, async () => {
      await sandbox.tickCron();
      while ((await watched(`due_at = ${now} and`)) > 0) await sleep(100);
    });
  }

  printTable(title, rows);
  const total = rows.reduce((sum, row) => sum + row["$ a million"], CPU.msPerRefund * CPU.price);
  console.log(`\nWith ${CPU.msPerRefund} ms of processor time: $${(total / 1e6).toFixed(7)} (target: under $0.0001)`);
}

async function priceWaiting(stage, client) {
  const { id } = await stage.request((await stage.pay(1))[0]);
  const stop = new AbortController();
  const waits = Promise.allSettled(Array.from({ length: WAITERS }, () => client.waitForRefund(id, stop)));
  // Metered from within one poll to the same point in a later one.
  await sleep(5000);
  const row = await meterRow(stage, "An hour of waitForRefund", HOUR_MS / WAIT_MS / WAITERS, () =>
    sleep(WAIT_MS - SETTLE_MS),
  );
  stop.abort();
  for (const { reason } of await waits) if (reason !== stop.signal.reason) throw new Error("A wait ended early");
  printTable("The price of waiting for an approval", [row]);
  const cpuMs = row.requests * CPU.msPerPoll + row.trips * CPU.msPerTrip;
  const total = row["$ a million"] + cpuMs * CPU.price + LAST_USE_ROWS_AN_HOUR * PRICES.rowsWritten;
  const allowance = `the key's last use, ${CPU.msPerPoll} ms of processor time a request and ${CPU.msPerTrip} ms a trip`;
  console.log(`\nWith ${allowance}: $${(total / 1e6).toFixed(6)} an hour (target: under $0.0002)`);
}

/** From the ledger's record of the success until a caller, waiting since before the approval, has it. */
async function timeNews(stage, client) {
  const delays = [];
  for (const [index, paymentId] of (await stage.pay(SENDS)).entries()) {
    const refund = await stage.request(paymentId);
    const heard = client.waitForRefund(refund.id).then(({ events }) => Date.now() - Date.parse(events.at(-1).at));
    // The approvals fall at every point between two looks.
    await sleep(100 + index * 170);
    await stage.approve(refund);
    delays.push(await heard);
  }
  console.log(
    `\nNews of a send: median ${median(delays)} ms, at most ${Math.max(...delays)} ms (target: within 2,000)`,
  );
}

export async function price({ against }) {
  const stage = await Stage.start("metered");
  const client = new Refundgate({ url: stage.sandbox.url, apiKey: stage.keys[0] });
  // First, since the cron that the watches need also starts the sample data's jobs.
  await priceWaiting(stage, client);
  await priceRefund(stage, "The price of a refund");
  await timeNews(stage, client);
  await stage.close();
  if (!against) return;
  const other = await (await importFrom(against, "bench/stage.ts")).Stage.start("metered");
  await priceRefund(other, `The price of a refund, in ${against}`);
  await other.close();
}
