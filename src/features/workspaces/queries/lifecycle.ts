/** What has happened in a workspace, on a connection or by an agent, which decides what can still be undone. */
import { and, eq, isNotNull, type SQL, sql } from "drizzle-orm";
import type { Connection } from "../../../core/policy/policy.ts";
import { insertFrom, through } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { first, mapQuery, orm, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { ALL_DAYS, connections, payments, refunds, usage } from "../../../platform/database/schema.ts";
import { isOpen } from "../../privacy/queries/erasable.ts";

/** A whole workspace, unless one of its connections or agents is named. */
export interface Part {
  workspaceId: string;
  connectionId: string | null;
  agentId: string | null;
}

const connectionsIn = ({ workspaceId, connectionId }: Slots<Part> | Part): SQL =>
  sql`select ${connections.id} from ${connections}
    where ${connections.workspaceId} = ${workspaceId} and ${connections.id} = coalesce(${connectionId}, ${connections.id})`;

const refundsIn = (part: Slots<Part>): SQL =>
  sql`select 1 from ${through(refunds, "refunds_by_status")} where ${refunds.connectionId} in (${connectionsIn(part)})`;

/** No index leads from an agent to its refunds, but its first request leaves a row of usage for good. */
export const neverHadRequest = condition(
  (part: Slots<Part>) => sql`iif(${part.agentId} is null,
    not exists (${refundsIn(part)}),
    not exists (select 1 from ${usage}
      where ${usage.workspaceId} = ${part.workspaceId} and ${usage.day} = ${ALL_DAYS} and ${usage.agentId} = ${part.agentId}))`,
);

export const partHasNoOpenRefund = condition(
  (part: Slots<Part>) =>
    sql`not exists (${refundsIn(part)} and ${isOpen} and ${refunds.agentId} = coalesce(${part.agentId}, ${refunds.agentId}))`,
);

/** The first test is implied by the second, and lets a busy workspace answer from one row. */
export const nothingWasSent = condition(
  (part: Slots<Part>) => sql`not exists (${refundsIn(part)} and ${refunds.status} = 'succeeded')
    and not exists (${refundsIn(part)} and ${refunds.sending} ->> 'attempt' > 0)`,
);

/** Stops counting at `most`. */
export function countPayments(part: Part, most: number): Query<number> {
  const some = sql`(select 1 from ${payments} where ${payments.connectionId} in (${connectionsIn(part)}) limit ${most})`;
  return mapQuery(first(query(orm.select({ count: sql<number>`count(*)` }).from(some))), (row) => row?.count ?? 0);
}

export function listBeingDeleted(workspaceId: string): Query<Connection[]> {
  const where = and(eq(connections.workspaceId, workspaceId), isNotNull(connections.deletedAt));
  return query(orm.select().from(connections).where(where));
}

/** When a new time zone makes it another day, the day's requests still count against their agents. */
export function carryRequests(workspaceId: string, fromDay: string, toDay: string): Query[] {
  const ofOldDay = and(eq(usage.workspaceId, workspaceId), eq(usage.day, fromDay));
  const nothing = { spentMinor: 0, heldMinor: 0, openRequests: 0 };
  const { currency, connectionId, agentId, newRequests } = usage;
  const row = { ...nothing, workspaceId, day: toDay, currency, connectionId, agentId, newRequests };
  return [
    query(
      insertFrom(usage, row, sql`from ${usage} where ${ofOldDay}`).onConflictDoUpdate({
        target: [usage.workspaceId, usage.day, currency, connectionId, agentId],
        set: { newRequests: sql`${newRequests} + excluded.new_requests` },
      }),
    ),
    query(orm.update(usage).set({ newRequests: 0 }).where(ofOldDay)),
  ];
}
