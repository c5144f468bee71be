/** Made-up ledgers, written straight into D1's file through the production code's own rows. */
import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { paymentIdFor, refundIdFor } from "../src/core/ids.ts";
import { judge } from "../src/core/refund/judgement.ts";
import { decide } from "../src/core/refund/machine/decide.ts";
import { DAY_MS } from "../src/core/time/calendar.ts";
import { savePayments, savingOf } from "../src/features/payments/queries/payments.ts";
import { afterStep, toDecisionContext } from "../src/features/refunds/context.ts";
import { proposalFor } from "../src/features/refunds/proposal.ts";
import { readContext } from "../src/features/refunds/queries/context.ts";
import { periodsAt } from "../src/platform/database/usage.ts";
import { Settings } from "../src/platform/settings.ts";
import { OWNER_EMAIL } from "../src/sandbox/worker-vars.ts";
import { writesOf } from "../src/worker/journal/entries.ts";
import { seededRandom } from "../test/simulation/chaotic-world.ts";

const SYLLABLES = "ba be da do fa ga go la le li ma me na no ra ri sa ta to vi".split(" ");
const HISTORY_MS = 365 * DAY_MS;

const word = (number, syllables) =>
  Array.from({ length: syllables }, (_, place) => SYLLABLES[Math.floor(number / 20 ** place) % 20]).join("");

/** Names and amounts are skewed as real ones are: the commonest first name is one customer in twenty. */
export function customerOf(number) {
  const random = seededRandom(Math.imul(number, 2_654_435_761));
  const skewed = (count) => Math.floor(count * random() ** 2);
  const [first, last] = [word(skewed(400), 2), word(skewed(8000), 3)];
  const currency = random() < 0.01 ? "jpy" : "usd";
  return {
    first,
    name: `${first} ${last}`,
    email: `customer${number}@sample.example`,
    orderId: `B${number}`,
    amountMinor: 1000 + 100 * skewed(500),
    currency,
  };
}

export function paymentRow(
  { workspaceId, stripeConnectionId: connectionId },
  number,
  { chargeId, paymentIntentId, paidAt, ...more },
) {
  const {
    name: customerName,
    email: customerEmail,
    orderId,
    amountMinor,
    currency,
  } = { ...customerOf(number), ...more };
  return {
    ...{
      id: paymentIdFor(connectionId, chargeId),
      workspaceId,
      connectionId,
      chargeId,
      providerPaymentId: paymentIntentId,
    },
    ...{
      orderId,
      orderIdIsRecorded: false,
      customerName,
      customerEmail,
      currency,
      amountMinor,
      paidAt,
      readAt: paidAt,
    },
    ...{ isDestinationCharge: false, hasApplicationFee: false, obstacle: null, disputed: false },
    ...{
      details: null,
      labels: null,
      purchase: null,
      erasedAt: null,
      listedRefunds: [],
      unlistedMinor: 0,
      outsideRefundsVisible: true,
      refundedMinor: 0,
      releaseUnclear: false,
    },
  };
}

/** Takes one refund through the real machine, and returns its steps as the journal would get them. */
function addRefund(run, ids, payment, isLeftWaiting) {
  const services = { settings: new Settings({ OWNER_EMAILS: OWNER_EMAIL }) };
  const refundId = refundIdFor(ids.workspaceId, payment.orderId);
  const { agentId, stripeConnectionId } = ids;
  let stored = run(
    readContext({
      refundId,
      paymentId: payment.id,
      scope: { workspaceId: ids.workspaceId, connectionIds: [stripeConnectionId], customer: null },
      agentId,
      periods: periodsAt("UTC", payment.paidAt),
    }),
  );
  let now = payment.paidAt;
  const proposals = [];
  const apply = (command) => {
    now += 1000;
    const step = decide(toDecisionContext(services, stored), command, now);
    if (step.kind !== "step") throw new Error(`${command.type} made no step: ${JSON.stringify(step.refusal)}`);
    const stepId = crypto.randomUUID();
    proposals.push(proposalFor(step, stored, stepId));
    for (const write of writesOf(proposals.at(-1))) run(write);
    stored = afterStep(stored, step, stepId);
  };
  const submitted = {
    paymentId: payment.id,
    amountMinor: 500,
    currency: null,
    reason: null,
    note: "The sample customer returned an item.",
  };
  apply({
    type: "request",
    refundId,
    requestKey: payment.orderId,
    submitted,
    agentId,
    reference: null,
  });
  if (isLeftWaiting) return proposals;
  apply({
    type: "approve",
    email: OWNER_EMAIL,
    digest: judge(toDecisionContext(services, stored), stored.refund, now).digest,
  });
  const snapshot = { ...payment, capturedMinor: payment.amountMinor, refundedMinor: 0, refunds: [] };
  apply({ type: "observe", version: 2, readAt: now, observation: { kind: "payment", snapshot } });
  const made = {
    id: `re_${payment.orderId}`,
    state: "succeeded",
    status: "succeeded",
    reason: null,
    balanceTransaction: `txn_${payment.orderId}`,
  };
  apply({ type: "report", attempt: 1, result: { outcome: "created", refund: made, answer: { httpStatus: 200 } } });
  return proposals;
}

export const ledgerFolder = (stateDir) => join(stateDir, "storage/d1");

/** Opens a transaction. The sandbox that owns `stateDir` must be closed. */
function openLedger(stateDir) {
  const file = globSync(join(ledgerFolder(stateDir), "**/*.sqlite")).find((path) => !path.endsWith("metadata.sqlite"));
  const database = new DatabaseSync(file);
  database.exec("pragma synchronous = off; pragma cache_size = -2000000; begin");
  const statements = new Map();
  const run = ({ sql, params, read }) => {
    if (!statements.has(sql)) statements.set(sql, database.prepare(sql));
    return read({ results: statements.get(sql).all(...params) });
  };
  return { database, run };
}

/** Spreads payments over a year, and stores them a page at a time. */
function* addPayments(run, ids, count, firstNumber = 0) {
  const endsAt = Date.now() - 3_600_000;
  for (let start = 0; start < count; start += 1000) {
    const rows = Array.from({ length: Math.min(1000, count - start) }, (_, offset) => {
      const number = firstNumber + start + offset;
      const paidAt = Math.round(endsAt - HISTORY_MS * (1 - (start + offset) / count));
      return paymentRow(ids, number, { chargeId: `ch_b${number}`, paymentIntentId: `pi_b${number}`, paidAt });
    });
    for (const write of savePayments(rows.map((payment) => savingOf(payment, null)))) run(write);
    yield* rows;
  }
}

/** A year of payments, a tenth of them refunded. */
export function fillLedger(stateDir, ids, paymentCount) {
  const { database, run } = openLedger(stateDir);
  database.exec("update limits set amount_minor = 99999999999; update workspaces set max_open_requests = 100000");
  let number = 0;
  for (const payment of addPayments(run, ids, paymentCount)) {
    if (number % 10 === 0) addRefund(run, ids, payment, paymentCount - number <= 300);
    number++;
  }
  // Their watches are over, or would ask the stand-in for refunds that it never made.
  database.exec("update refunds set due_at = null where status = 'succeeded'; commit");
  const { bytes } = database
    .prepare("select page_count * page_size as bytes from pragma_page_count, pragma_page_size")
    .get();
  database.close();
  return bytes;
}

/** Adds payments, and returns for each the steps of a whole refund, which the ledger has yet to take. */
export function rehearseRefunds(stateDir, ids, count, firstNumber) {
  const { database, run } = openLedger(stateDir);
  const payments = [...addPayments(run, ids, count, firstNumber)];
  database.exec("commit; begin");
  const refunds = payments.map((payment) => addRefund(run, ids, payment, false));
  database.exec("rollback");
  database.close();
  return refunds;
}
