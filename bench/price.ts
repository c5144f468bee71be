/** What Cloudflare would charge for one refund beyond the paid plan's allowances, from counted operations. */
import { setTimeout as sleep } from "node:timers/promises";
import { nextDueAt } from "../src/core/schedule.ts";
import { printTable, Stage } from "./stage.ts";

const COUNT = 50;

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
/** Not metered locally: pruning the journal's four batches, and a generous 20 ms of processor time. */
const UNMETERED = 4 * PRICES.storageRowsWritten + 20 * 0.02;

function watchesOf(id) {
  const refund = { id, status: "succeeded", statusSince: 0, providerRefundId: "re", waitingOn: null, sending: {} };
  const stripe = { webhookSecretName: "set" };
  let count = 0;
  for (let at = nextDueAt(refund, stripe, 0); at !== null; at = nextDueAt(refund, stripe, at)) count++;
  return count;
}

export async function price() {
  const stage = await Stage.start("metered");
  const { sandbox } = stage;
  const rows = [];
  async function part(name, times, work) {
    await stage.meter();
    await work();
    await sleep(1000);
    const counts = await stage.meter();
    const each = Object.entries(counts).map(([unit, total]) => [unit, (times * total) / COUNT]);
    rows.push({
      part: name,
      ...Object.fromEntries(each),
      "$ a million": each.reduce((sum, [unit, amount]) => sum + amount * PRICES[unit], 0),
    });
  }

  const payments = await stage.pay(COUNT);
  const ids = [];
  sandbox.stripe.webhookMode = "normal";
  await part("Request, review page, approval, send, webhook", 1, async () => {
    for (const id of payments) {
      const refund = await stage.request(id);
      await stage.call(`/admin/refunds/${refund.id}`);
      await Promise.all([stage.sent(refund.id), stage.approve(refund)]);
      await stage.settled();
      ids.push(refund.id);
    }
  });
  await part("One status read", 1, async () => {
    for (const id of ids) await stage.call(`/v1/refunds/${id}`);
  });
  await sandbox.tickCron();
  await sandbox.db
    .prepare("update refunds set due_at = 1 where id in (select value from json_each(?))")
    .bind(JSON.stringify(ids))
    .run();
  await sleep(11_000);
  const watches = ids.reduce((sum, id) => sum + watchesOf(id), 0) / COUNT;
  await part(`${watches.toFixed(1)} watches over 30 days`, watches, () => sandbox.tickCron());

  printTable("Price", rows);
  const total = rows.reduce((sum, row) => sum + row["$ a million"], UNMETERED);
  console.log(
    `\nWith $${UNMETERED} a million that is not metered: $${(total / 1e6).toFixed(6)} a refund (target: under $0.00005)`,
  );
  await stage.close();
}
