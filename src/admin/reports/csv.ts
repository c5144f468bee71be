import Papa from "papaparse";
import { isoTime, localDay } from "../../core/calendar.ts";
import { toDecimal } from "../../core/money.ts";
import type { Agent } from "../../core/policy.ts";
import type { Movement } from "../../ledger/movements.ts";
import { connectionsInReach, type MemberActor } from "../../operations/operation.ts";

/** Without it, Excel reads UTF-8 as another encoding. */
const BYTE_ORDER_MARK = "\ufeff";
/** A cell that a spreadsheet would run. A plain negative number is not one, and must stay a number. */
const FORMULA = /^(?!-\d+(\.\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

/** Where the list separator is a semicolon, a spreadsheet starts a new cell after one, quoted or not. */
function defuse(value: unknown): unknown {
  return typeof value === "string" ? value.replace(/([;\t\n]["\s]*)(?=[=+\-@])/g, "$1'") : value;
}

function columnsFor(
  actor: MemberActor,
  agents: Agent[],
): Record<string, (movement: Movement) => string | number | null | undefined> {
  const { workspace } = actor;
  const connections = connectionsInReach(actor);
  const agentNames = new Map(agents.map(({ id, name }) => [id, name]));
  const connectionOf = ({ connectionId }: Movement) => connections.find(({ id }) => id === connectionId);
  return {
    date: ({ at }) => localDay(at, workspace.timeZone),
    time_utc: ({ at }) => isoTime(at),
    type: ({ movedMinor }) => (movedMinor > 0 ? "refund" : "reversal"),
    amount: ({ movedMinor, currency }) => toDecimal(movedMinor, currency),
    currency: ({ currency }) => currency.toUpperCase(),
    amount_minor: ({ movedMinor }) => movedMinor,
    order_id: ({ orderId }) => orderId,
    customer: ({ customer }) => customer,
    agent: ({ agentId, madeBy }) => (madeBy ? `Staff: ${madeBy}` : agentId && (agentNames.get(agentId) ?? agentId)),
    approved_by: ({ review }) => review && (review.votes.join(" ") || "rule"),
    resolved_by: ({ recordedBy }) => recordedBy,
    provider: (movement) => connectionOf(movement)?.provider,
    account: (movement) => connectionOf(movement)?.accountId,
    provider_payment_id: ({ providerPaymentId }) => providerPaymentId,
    provider_refund_id: ({ answer }) => answer?.refundId,
    balance_transaction: ({ answer }) => answer?.balanceTransaction,
    refund_id: ({ refundId }) => refundId,
    mode: () => workspace.mode,
    reference: ({ reference }) => reference,
    reason: ({ reason }) => reason,
    source: ({ refundId }) => (refundId ? "refundgate" : "outside"),
  };
}

/** Reads a page only when the last has been taken, so memory does not grow with the period. A failure breaks the download. */
export function csvStream(
  actor: MemberActor,
  agents: Agent[],
  pages: AsyncGenerator<Movement[]>,
): ReadableStream<Uint8Array> {
  const columns = columnsFor(actor, agents);
  const cells = Object.values(columns);
  const encoder = new TextEncoder();
  const encode = (rows: unknown[][], before = ""): Uint8Array =>
    encoder.encode(`${before}${Papa.unparse(rows, { escapeFormulae: FORMULA })}\r\n`);
  return new ReadableStream({
    start: (controller) => controller.enqueue(encode([Object.keys(columns)], BYTE_ORDER_MARK)),
    async pull(controller) {
      const { done, value: page } = await pages.next();
      if (done) controller.close();
      else controller.enqueue(encode(page.map((movement) => cells.map((cell) => defuse(cell(movement))))));
    },
  });
}
