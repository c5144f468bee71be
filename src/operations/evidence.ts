/** What finance takes away: signed receipts, and the movements of money. */
import { addDays, isoTime, localDay, periodStarts } from "../core/calendar.ts";
import type { Agent, LimitUse } from "../core/policy.ts";
import { RECEIPT_MEANING } from "../core/receipt.ts";
import { isByRule } from "../core/refund.ts";
import { listAgents } from "../ledger/policy.ts";
import {
  type DailyTotal,
  listDailyTotals,
  listDecisionTimes,
  listMovements,
  type Movement,
} from "../ledger/reports.ts";
import { type AgentUse, listAgentUses, listLimits } from "../ledger/usage.ts";
import { signReceipt } from "../refunds/receipts.ts";
import * as fields from "./fields.ts";
import { connectionOf, operation, reachOf } from "./operation.ts";
import { readRefund, refundId } from "./refunds.ts";
import { audienceOf, eventView, nameFor, refundView } from "./views.ts";
import type * as Wire from "./wire.ts";

const OVERVIEW_DAYS = 30;
const RECENT_DECISIONS = 100;
/** A Worker may make 1,000 queries, so one export reaches almost two million rows. */
const EXPORT_PAGE_SIZE = 2000;

export const getReceipt = operation({
  allow: ["agent", "viewer"],
  input: { id: refundId },
  async run(services, actor, { id }): Promise<Wire.Receipt> {
    const record = await readRefund(services, actor, id);
    const { refund, payment, events } = record;
    const { provider, accountId } = connectionOf(actor, refund.connectionId);
    const { nextStep: _advice, approvalUrl: _link, ...terms } = refundView(services, actor, record);
    const { approval, votes } = refund.review;
    const claims = {
      meaning: RECEIPT_MEANING,
      refund: {
        ...terms,
        reason: refund.submitted.reason ?? undefined,
        transferTerms: refund.transferTerms ?? undefined,
      },
      payment: {
        provider,
        accountId: audienceOf(actor) === "staff" ? accountId : undefined,
        providerPaymentId: payment.providerPaymentId,
        amountMinor: payment.amountMinor,
      },
      workspaceId: refund.workspaceId,
      agentId: refund.agentId,
      requestedBy: refund.madeBy === null ? undefined : nameFor(actor, refund.madeBy),
      approvedBy: approval ? votes.map((email) => nameFor(actor, email)) : [],
      approvedByRule: isByRule(refund),
      approvedAt: approval ? isoTime(approval.at) : undefined,
      events: events.map((event) => eventView(actor, refund, event)),
    };
    return { receipt: await signReceipt(services, id, claims) };
  },
});

export const exportMovements = operation({
  allow: ["viewer"],
  input: { from: fields.windowFields.from, to: fields.windowFields.to },
  async run(services, { workspace }, input): Promise<{ agents: Agent[]; pages: AsyncGenerator<Movement[]> }> {
    const { from = 0, to = Number.POSITIVE_INFINITY } = fields.toWindow(input, workspace.timeZone, services.now());
    const until = Math.min(to, services.now() + 1);
    async function* pages(): AsyncGenerator<Movement[]> {
      let after = { at: from, paymentId: "", sequence: 0 };
      for (;;) {
        const page = await services.ledger.run(
          listMovements({ workspaceId: workspace.id, ...after, until, limit: EXPORT_PAGE_SIZE }),
        );
        const last = page.at(-1);
        if (!last) return;
        yield page;
        after = { at: last.at, paymentId: last.paymentId, sequence: last.sequence };
      }
    }
    return { agents: await services.ledger.run(listAgents(workspace.id)), pages: pages() };
  },
});

export interface Overview {
  days: string[];
  totals: DailyTotal[];
  limits: LimitUse[];
  uses: AgentUse[];
  agents: Agent[];
  /** How long people took over recent requests. */
  decisionsMs: number[];
  lastMonth: { from: string; to: string };
}

export const getOverview = operation({
  allow: ["viewer"],
  input: {},
  async run(services, actor): Promise<Overview> {
    const { workspace } = actor;
    const now = services.now();
    const today = localDay(now, workspace.timeZone);
    const firstDay = addDays(today, 1 - OVERVIEW_DAYS);
    const { connectionIds } = reachOf(actor);
    const [totals, limits, uses, agents, ...decisions] = await services.ledger.batch([
      listDailyTotals({ workspaceId: workspace.id, firstDay, today }),
      listLimits(workspace, now),
      listAgentUses(workspace, now),
      listAgents(workspace.id),
      ...connectionIds.map((id) => listDecisionTimes(id, Math.ceil(RECENT_DECISIONS / connectionIds.length))),
    ]);
    const lastMonthEnd = addDays(periodStarts(today).month, -1);
    const days = Array.from({ length: OVERVIEW_DAYS }, (_, index) => addDays(firstDay, index));
    return {
      days,
      totals,
      limits,
      uses,
      agents,
      decisionsMs: decisions.flat(),
      lastMonth: { from: periodStarts(lastMonthEnd).month, to: lastMonthEnd },
    };
  },
});
