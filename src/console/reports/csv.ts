import { exponentOf, toDecimal } from "../../core/money/money.ts";
import type { Agent } from "../../core/policy/policy.ts";
import { isoTime, localDay } from "../../core/time/calendar.ts";
import type { Movement } from "../../features/reports/queries/movements.ts";
import { connectionsInScope, type MemberActor } from "../../platform/operations/operation.ts";
import type { Columns } from "./csv-file.ts";
import { type CellTypes, dateCell, numberCell } from "./xlsx-file.ts";

export const MOVEMENT_CELL_TYPES: CellTypes<Movement> = {
  date: dateCell("yyyy-mm-dd"),
  time_utc: dateCell("yyyy-mm-dd hh:mm:ss"),
  amount: (decimal, { currency }) => numberCell(decimal, exponentOf(currency)),
  amount_minor: (amountMinor) => numberCell(amountMinor),
};

export const EXCEL_ONLY_COLUMNS: Columns<Movement> = { pending: ({ isPending }) => (isPending ? "yes" : null) };

export function movementColumns(actor: MemberActor, agents: Agent[]): Columns<Movement> {
  const { workspace } = actor;
  const connections = connectionsInScope(actor);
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
    invoice: ({ invoice }) => invoice,
    credit_note: ({ creditNote }) => creditNote,
  };
}
