/** How much an import from Stripe adds to each store, and so how many payments fit before imports stop. */
import { setTimeout as sleep } from "node:timers/promises";
import { IMPORT_CEILING_BYTES } from "../src/core/storage.ts";
import { DAY_MS, isoTime } from "../src/core/time/calendar.ts";
import { customerOf } from "./sample-payments.ts";
import { printTable, Stage } from "./stage.ts";

const PAYMENTS = 1000;
const SHAPES = {
  "name, e-mail address and order number": ({ name, email, orderId }) => ({
    name,
    email,
    metadata: { order_id: orderId },
  }),
  "saved Customer and invoice": ({ name, email, orderId }) => ({
    customer: { name, email },
    invoice: { number: orderId },
  }),
};

async function sizes(stage) {
  const { meta } = await stage.sandbox.db.prepare("select 1").run();
  return { database: meta.size_after, journal: JSON.parse(await stage.call("/bytes")) };
}

/** Gives the bytes that it added for each payment. */
async function runImport(stage) {
  const { db, workspaceId, stripeConnectionId } = stage.sandbox;
  const before = await sizes(stage);
  const from = isoTime(Date.now() - 2 * DAY_MS).slice(0, 10);
  await stage.submit(`/admin/w/${workspaceId}/connections/${stripeConnectionId}/backfill`, { from });
  for (;;) {
    const job = await db.prepare("select due_at, problem, count from jobs where kind = 'backfill'").first();
    if (job.problem || (job.due_at === null && job.count < PAYMENTS))
      throw new Error(`The import failed: ${job.problem}`);
    if (job.due_at === null) break;
    await sleep(250);
  }
  const after = await sizes(stage);
  return {
    database: (after.database - before.database) / PAYMENTS,
    journal: (after.journal - before.journal) / PAYMENTS,
  };
}

export async function capacity() {
  const rows = [];
  for (const [shape, termsFor] of Object.entries(SHAPES)) {
    const stage = await Stage.start("sized", { payments: 0 });
    const { db, stripe, stripeKey } = stage.sandbox;
    await db.exec("update connections set scope = 'account'");
    for (let number = 0; number < PAYMENTS; number++)
      stripe.createPayment(stripeKey, { amount: 4000, currency: "usd", ...termsFor(customerOf(number)) });
    const { database, journal } = await runImport(stage);
    rows.push({
      "payments with": shape,
      "D1 bytes each": database,
      "journal bytes each": journal,
      "journal bytes to read again": (await runImport(stage)).journal,
      "millions that fit": IMPORT_CEILING_BYTES.history / Math.max(database, journal) / 1e6,
    });
    await stage.close();
  }
  printTable("A first import", rows);
}
