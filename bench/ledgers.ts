/** Made-up ledgers, written straight into D1's file through the production code's own rows. */
import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { digestOf } from "../src/core/ids.ts";
import { DAY_MS } from "../src/core/time/calendar.ts";
import { savePayments, savingOf } from "../src/features/payments/queries/payments.ts";
import { logChange, logRefusal } from "../src/platform/database/audit.ts";
import { orm, query } from "../src/platform/database/ledger.ts";
import { passkeys } from "../src/platform/database/schema.ts";
import { OWNER_EMAIL } from "../src/sandbox/worker-vars.ts";
import { detailedPaymentRow, paymentRow } from "./sample-payments.ts";
import { addRefund, variedCourse } from "./sample-refunds.ts";

const HISTORY_MS = 365 * DAY_MS;
/** The requests for this many of the newest payments still wait for a decision. */
export const UNDECIDED_PAYMENTS = 300;

export const ledgerFolder = (stateDir) => join(stateDir, "storage/d1");

/** Opens a transaction. The sandbox that owns `stateDir` must be closed. */
function openLedger(stateDir) {
  const file = globSync(join(ledgerFolder(stateDir), "**/*.sqlite")).find((path) => !path.endsWith("metadata.sqlite"));
  const database = new DatabaseSync(file, { enableForeignKeyConstraints: false });
  database.exec("pragma journal_mode = memory; pragma synchronous = off; pragma cache_size = -4000000; begin");
  const statements = new Map();
  const run = ({ sql, params, read }) => {
    if (!statements.has(sql)) statements.set(sql, database.prepare(sql));
    return read({ results: statements.get(sql).all(...params) });
  };
  const close = () => {
    database.exec("pragma journal_mode = wal");
    database.close();
  };
  return { database, run, close };
}

/** Spreads payments over a year, and stores them a page at a time. */
function* addPayments(run, ids, count, { firstNumber = 0, rowOf = paymentRow }) {
  const endsAt = Date.now() - 3_600_000;
  for (let start = 0; start < count; start += 1000) {
    const rows = Array.from({ length: Math.min(1000, count - start) }, (_, offset) => {
      const number = firstNumber + start + offset;
      const paidAt = Math.round(endsAt - HISTORY_MS * (1 - (start + offset) / count));
      return rowOf(ids, number, { chargeId: `ch_b${number}`, paymentIntentId: `pi_b${number}`, paidAt });
    });
    for (const write of savePayments(rows.map((payment) => savingOf(payment, null)))) run(write);
    yield* rows;
  }
}

/** The audit log has a refused request for every hundred payments, and a change of settings for every thousand. */
function addAuditLines(run, { workspaceId, agentId }, { id: paymentId, orderId, paidAt: at }, number) {
  if (number % 100 === 1) {
    const after = { paymentId, requestKey: orderId, amountMinor: 999_900 };
    run(logRefusal({ workspaceId, at, actor: agentId, action: "amount_exceeds_refundable", after }));
  }
  if (number % 1000 === 1)
    run(logChange({ workspaceId, at, actor: OWNER_EMAIL, action: { code: "rule_changed", currency: "usd" } }));
}

/** They are only listed, so their keys need not be real. */
function addPasskeys(run) {
  const createdAt = Date.now() - HISTORY_MS;
  const rows = ["Laptop", "Phone"].map((name) => ({
    ...{ fingerprint: digestOf(name), email: OWNER_EMAIL, name, credentialId: name, publicKey: name },
    ...{ hostname: "127.0.0.1", createdAt, confirmedAt: createdAt, confirmedBy: OWNER_EMAIL },
  }));
  run(query(orm.insert(passkeys).values(rows)));
}

/**
 * A year of payments, a tenth of them with a refund. A varied ledger also has cards, items, returning customers, direct
 * refunds, discussions, rejections, trouble, audit lines and passkeys. The plain one is the same in every version.
 */
export function fillLedger(stateDir, ids, paymentCount, isVaried) {
  const { database, run, close } = openLedger(stateDir);
  database.exec("update limits set amount_minor = 99999999999; update workspaces set max_open_requests = 100000");
  let number = 0;
  for (const payment of addPayments(run, ids, paymentCount, { rowOf: isVaried ? detailedPaymentRow : paymentRow })) {
    if (number % 10 === 0) {
      const course = isVaried ? variedCourse(number / 10, Date.now() - payment.paidAt) : { ending: "succeeded" };
      const isWaiting = paymentCount - number <= UNDECIDED_PAYMENTS;
      addRefund(run, ids, payment, isWaiting ? { ...course, ending: "awaiting_approval" } : course);
    }
    if (isVaried) addAuditLines(run, ids, payment, number);
    number++;
  }
  if (isVaried) addPasskeys(run);
  // Their watches are over, or would ask the stand-in for refunds that it never made.
  database.exec("update refunds set due_at = null where provider_refund_id is not null; commit");
  const { bytes } = database
    .prepare("select page_count * page_size as bytes from pragma_page_count, pragma_page_size")
    .get();
  close();
  return bytes;
}

/** Adds payments, and returns for each the steps of a whole refund, which the ledger has yet to take. */
export function rehearseRefunds(stateDir, ids, count, firstNumber) {
  const { database, run, close } = openLedger(stateDir);
  const payments = [...addPayments(run, ids, count, { firstNumber })];
  database.exec("commit; begin");
  const refunds = payments.map((payment) => addRefund(run, ids, payment, { ending: "succeeded" }));
  database.exec("rollback");
  close();
  return refunds;
}
