/** The one read that a decision needs. */

import { eq, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import type { Channel } from "../../../core/notifications.ts";
import type { Payment } from "../../../core/payment/payment.ts";
import type { Agent, Connection, CustomerRequests, LimitUse, Member, Workspace } from "../../../core/policy/policy.ts";
import { type Refund, type Sibling, STAFF } from "../../../core/refund/refund.ts";
import { DAY_MS } from "../../../core/time/calendar.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { first, mapQuery, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { allRowsOf, rowOf } from "../../../platform/database/packed-rows.ts";
import {
  agents,
  channels,
  connections,
  events,
  limits,
  members,
  payments,
  refunds,
  workspaces,
} from "../../../platform/database/schema.ts";
import { customerPaymentIds, inScope, paymentIdNamed, type Scope } from "../../../platform/database/scope.ts";
import { covering, limitUses, openRequests, type Periods, requestsOn } from "../../../platform/database/usage.ts";
import { latestStepOf, ofLatestEvent, type PaymentBasis } from "../../payments/queries/payments.ts";
import { paymentRefunds, relatedText } from "../../payments/queries/related.ts";

export interface StoredContext {
  refund: Refund | null;
  payment: Payment & Pick<PaymentBasis, "revision">;
  /** All of the payment's refunds, this one too. */
  paymentRefunds: Sibling[];
  relatedText: string;
  /** The part of the history that `withErasedRefunds` adds. */
  erasedRefundsAt?: number[];
  workspace: Workspace;
  connection: Connection;
  agent: Agent | null;
  members: Member[];
  channels: Channel[];
  limits: LimitUse[];
  isInScope: boolean;
  hasLimit: boolean;
  openRequests: number;
  requestsToday: number;
  customerRequests?: CustomerRequests | null;
  /** The payment's latest event. */
  sequence: number | null;
  stepId: string | null;
}

export interface ContextKey {
  refundId: string;
  /** The payment and agent to use if the refund has no row. */
  paymentId: string | null;
  scope: Scope;
  agentId: string | null;
  /** Null skips the limits. */
  periods: Periods | null;
  /** Needed to count a customer's requests. */
  now?: number;
}

const known = alias(refunds, "known");

const theirs = alias(refunds, "theirs");

function customerRequests(key: Slots<Scope & { agentId: string | null; now: number }>): SQL<CustomerRequests | null> {
  return sql`case when ${key.customer} is null or ${key.agentId} is null then 'null' else (select json_object(
      'awaitingApproval', count(*) filter (where ${theirs.status} = 'awaiting_approval' and ${theirs.expiresAt} > ${key.now}),
      'inLast24Hours', count(*) filter (where ${theirs.createdAt} > ${key.now} - ${DAY_MS}))
    from ${refunds} ${theirs}
    where ${theirs.paymentId} in (${customerPaymentIds(key.workspaceId, key.customer)}) and +${theirs.agentId} = ${key.agentId})
    end`.mapWith(JSON.parse);
}

const selectContext = prepared(
  (key: Slots<Required<Omit<ContextKey, "periods" | "scope">> & Scope & Record<keyof Periods, string | null>>) => {
    const scope = {
      ...pick(payments, ["workspaceId", "currency", "connectionId"]),
      agentId: sql`coalesce(${agents.id}, ${STAFF})`,
    };
    const paymentOfRefund = sql`(select ${known.paymentId} from ${refunds} ${known} where ${known.id} = ${key.refundId})`;
    return orm
      .select({
        refund: rowOf(refunds).as("refund"),
        payment: rowOf(payments).as("payment"),
        paymentRefunds: paymentRefunds().as("payment_refunds"),
        relatedText: relatedText().as("relatives"),
        workspace: rowOf(workspaces).as("workspace"),
        connection: rowOf(connections).as("connection"),
        agent: rowOf(agents).as("agent"),
        members: allRowsOf(members, eq(members.workspaceId, workspaces.id)).as("members"),
        channels: allRowsOf(channels, eq(channels.workspaceId, workspaces.id)).as("channels"),
        limits: limitUses(sql`${key.day} is not null and ${covering(scope)}`, key).as("limits"),
        isInScope: sql`${inScope(key)}`.mapWith(Boolean).as("is_in_scope"),
        hasLimit: sql`exists (select 1 from ${limits} where ${covering(scope)})`.mapWith(Boolean).as("has_limit"),
        requestsToday: requestsOn(key.day, workspaces.id, agents.id).as("requests_today"),
        customerRequests: customerRequests(key).as("customer_requests"),
        openRequests: openRequests(workspaces.id, agents.id).as("open_requests"),
        sequence: ofLatestEvent<number>(events.sequence, payments.id).as("sequence"),
        stepId: latestStepOf(payments.id).as("step_id"),
      })
      .from(payments)
      .innerJoin(workspaces, eq(workspaces.id, payments.workspaceId))
      .innerJoin(connections, eq(connections.id, payments.connectionId))
      .leftJoin(refunds, eq(refunds.id, key.refundId))
      .leftJoin(agents, sql`${agents.id} = coalesce(${refunds.agentId}, ${key.agentId})`)
      .where(sql`${payments.id} = coalesce(${paymentOfRefund}, ${paymentIdNamed(key.paymentId, key)})`);
  },
);

export function readContext({ periods, scope, ...key }: ContextKey): Query<StoredContext | null> {
  const selected = first(selectContext({ now: 0, ...key, ...scope, day: null, week: null, month: null, ...periods }));
  // An outer join that matched nothing gives a row of nulls.
  return mapQuery(
    selected,
    (row) => row && { ...row, refund: row.refund.id ? row.refund : null, agent: row.agent.id ? row.agent : null },
  );
}
