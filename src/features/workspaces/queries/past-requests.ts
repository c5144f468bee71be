/** The requests on which a rule is previewed. */
import { and, desc, eq, getTableColumns, gt, isNull, type SQL, sql } from "drizzle-orm";
import type { Connection } from "../../../core/policy/policy.ts";
import type { RuleInputs } from "../../../core/refund/refund.ts";
import { MAX_PREVIEWED, type PastRequest } from "../../../core/refund/rule-preview.ts";
import { inList, pick } from "../../../platform/database/fragments.ts";
import { orm, type Query, query } from "../../../platform/database/ledger.ts";
import { payments, refunds } from "../../../platform/database/schema.ts";
import { providerKind } from "../../../providers/registry.ts";

const inputs = sql`${refunds.review} ->> '$.inputs'`;

/** The smaller refund that a reviewer made is no agent's request. It stores no inputs, and neither did old requests. */
const isAgentsOwn = sql`(${inputs} is not null or not exists (select 1 from ${refunds} larger
  where larger.payment_id = refunds.payment_id and larger.replaced_by = refunds.id))`;

/** A refund that was sent had no signal but those that its approval names. Later ones could not have stopped it. */
function signalsOn(connections: Connection[]): SQL<PastRequest["signals"]> {
  const withSignals = connections.filter(({ provider }) => providerKind(provider).hasSignals).map(({ id }) => id);
  return sql`case
    when not (${inList(refunds.connectionId, withSignals)}) then 'none'
    when ${refunds.sending} ->> 'attempt' > 0 and ${refunds.review} ->> 'approval' is not null
      then iif(json_array_length(${refunds.review}, '$.approval.signalKeys') > 0, 'found', 'none')
    else (select case when paid.signals is null then 'unread'
      when json_array_length(paid.signals, '$.found') > 0 then 'found' else 'none' end
      from ${payments} paid where paid.id = refunds.payment_id) end`;
}

export function listPastRequests(connections: Connection[], currency: string, since: number): Query<PastRequest[]> {
  const connectionIds = connections.map(({ id }) => id);
  return query(
    orm
      .select({
        ...pick(getTableColumns(refunds), [
          "id",
          "amountMinor",
          "currency",
          "createdAt",
          "connectionId",
          "agentId",
          "status",
          "replacedBy",
        ]),
        reason: sql<PastRequest["reason"]>`${refunds.submitted} ->> 'reason'`.as("reason"),
        inputs: sql`${inputs}`.mapWith((text: string): RuleInputs | null => JSON.parse(text)).as("inputs"),
        signals: signalsOn(connections).as("signals"),
      })
      .from(refunds)
      .where(
        and(
          inList(refunds.connectionId, connectionIds),
          gt(refunds.createdAt, since),
          eq(refunds.currency, currency),
          isNull(refunds.madeBy),
          isAgentsOwn,
        ),
      )
      .orderBy(desc(refunds.createdAt), desc(refunds.id))
      .limit(MAX_PREVIEWED + 1),
  );
}
