/**
 * Reading the audit log: its own table, and people's decisions from the refunds' events.
 * Both are indexed by actor, then time. A list of everyone's entries takes at most a page from each actor's run of the
 * index, so its cost follows the number of staff and not the size of the ledger.
 */

import { and, asc, type Column, desc, eq, inArray, type SQL, sql } from "drizzle-orm";
import type { Decided, DecisionType, Logged, Names } from "../../../core/audit.ts";
import { subquery, through } from "../../../platform/database/fragments.ts";
import { first, mapQuery, orm, type Query, query } from "../../../platform/database/ledger.ts";
import type { Window } from "../../../platform/database/paging.ts";
import { isByPerson } from "../../../platform/database/schema/columns.ts";
import { agents, audit, connections, events, payments, refunds } from "../../../platform/database/schema.ts";

export interface AuditSearch extends Window {
  workspaceId: string;
  actor?: string;
  /** Reads towards the newest, beginning with the entry at `after`. */
  looksBack?: boolean;
}

interface Source {
  table: SQL;
  /** Fixes the index's columns before the actor. */
  scope: SQL;
  actor: Column;
  at: Column;
  /** Sorts as the index does after the time. */
  id: SQL<string>;
}

function loggedIn(workspaceId: string, kind: Logged["kind"]): Source {
  return {
    table: through(audit, "audit_by_actor"),
    scope: sql`${audit.workspaceId} = ${workspaceId} and ${audit.kind} = ${kind}`,
    actor: audit.actor,
    at: audit.at,
    id: sql`printf('log_%012d', ${audit.id})`,
  };
}

function decidedIn(workspaceId: string): Source {
  return {
    table: through(events, "events_by_person"),
    scope: sql`${events.workspaceId} = ${workspaceId} and ${isByPerson}`,
    actor: events.actor,
    at: events.at,
    id: sql`printf('%s_%08d', ${events.paymentId}, ${events.sequence})`,
  };
}

/** Hops from each actor to the next, reading one entry of each. */
function actorsOf({ table, scope, actor }: Source): SQL {
  const firstAfter = (previous: SQL): SQL =>
    sql`(select ${actor} from ${table} where ${scope} and ${actor} > ${previous} order by ${actor} limit 1)`;
  return sql`(with recursive seen(name) as (select ${firstAfter(sql`''`)}
    union all select ${firstAfter(sql`seen.name`)} from seen where seen.name is not null)
    select name from seen where name is not null)`;
}

/** With one bound only on each side, the index is entered at the right place. */
function inRange({ at, id }: Source, { from = 0, to = Number.MAX_SAFE_INTEGER, after, looksBack }: AuditSearch): SQL {
  if (!after) return sql`${at} >= ${from} and ${at} < ${to}`;
  return looksBack
    ? sql`${at} >= ${Math.max(from, after.at)} and ${at} < ${to} and (+${at} > ${after.at} or ${id} >= ${after.id})`
    : sql`${at} >= ${from} and ${at} < ${Math.min(to, after.at + 1)} and (+${at} < ${after.at} or ${id} < ${after.id})`;
}

function matching(source: Source, search: AuditSearch, more?: SQL): SQL {
  const { actor } = search;
  const isTheirs = actor === undefined ? sql`${source.actor} in ${actorsOf(source)}` : eq(source.actor, actor);
  return sql`from ${source.table} where ${and(source.scope, isTheirs, more, inRange(source, search))}`;
}

/** Only when ordered by the index's own columns does SQLite leave an actor's run once the page is full. */
function onePage({ looksBack, limit }: AuditSearch, columns: Column[]): SQL {
  return sql`order by ${sql.join(columns.map(looksBack ? asc : desc), sql`, `)} limit ${limit + 1}`;
}

/** These two give up to one more than the limit, in no order. */
export function listLogged(kind: Logged["kind"], search: AuditSearch): Query<Logged[]> {
  const source = loggedIn(search.workspaceId, kind);
  const ids = sql`select ${audit.id} ${matching(source, search)} ${onePage(search, [audit.at, audit.id])}`;
  const { at, actor, action, before, after } = audit;
  const columns = { id: source.id.as("id"), kind: audit.kind, at, actor, action, before, after };
  return query(orm.select(columns).from(audit).where(sql`${audit.id} in (${ids})`));
}

export function listDecided(types: DecisionType[], search: AuditSearch): Query<Decided[]> {
  const source = decidedIn(search.workspaceId);
  const ids = sql`select ${events.paymentId}, ${events.sequence} ${matching(source, search, inArray(events.type, types))}
    ${onePage(search, [events.at, events.paymentId, events.sequence])}`;
  const smallerMinor = subquery<number | null>(
    sql`(select smaller.amount_minor from ${refunds} as smaller where smaller.id = ${refunds.replacedBy})`,
  );
  const { amountMinor, currency, agentId, madeBy } = refunds;
  const columns = {
    id: source.id.as("id"),
    at: events.at,
    actor: sql<string>`${events.actor}`.as("actor"),
    type: sql<DecisionType>`${events.type}`.as("type"),
    isSigned: sql`coalesce(json_extract(${events.facts}, '$.isSigned'), 0)`.mapWith(Boolean).as("is_signed"),
    status: events.status,
    refundId: events.refundId,
    smallerMinor: smallerMinor.as("smaller_minor"),
    ...{ amountMinor, currency, agentId, madeBy },
    paymentId: refunds.paymentId,
    providerPaymentId: payments.providerPaymentId,
    orderId: payments.orderId,
  };
  const where = and(
    sql`(${events.paymentId}, ${events.sequence}) in (${ids})`,
    eq(refunds.id, events.refundId),
    eq(payments.id, refunds.paymentId),
  );
  return query(orm.select(columns).from(events).crossJoin(refunds).crossJoin(payments).where(where));
}

export function lastChangeBy(workspaceId: string, actor: string): Query<Logged | null> {
  return first(listLogged("change", { workspaceId, actor, limit: 0 }));
}

function countOf(rows: SQL, most: number): Query<number> {
  const counted = orm.select({ count: sql<number>`count(*)`.as("count") }).from(sql`(select 1 ${rows} limit ${most})`);
  return mapQuery(first(query(counted)), (row) => row?.count ?? 0);
}

/** These two stop at the search's limit. */
export function countLogged(kind: Logged["kind"], search: AuditSearch): Query<number> {
  return countOf(matching(loggedIn(search.workspaceId, kind), search), search.limit);
}

export function countDecided(types: DecisionType[], search: AuditSearch): Query<number> {
  return countOf(matching(decidedIn(search.workspaceId), search, inArray(events.type, types)), search.limit);
}

/** Everyone who has an entry, including people who have since been removed. */
export function listActors(workspaceId: string, ofRefusals: boolean): Query<string[]> {
  const sources = ofRefusals
    ? [loggedIn(workspaceId, "refusal")]
    : [loggedIn(workspaceId, "change"), decidedIn(workspaceId)];
  const lists = sources.map((source) => sql`select name from ${actorsOf(source)}`);
  const all = orm.select({ name: sql<string>`name` }).from(sql`(${sql.join(lists, sql` union `)})`);
  return mapQuery(query(all), (rows) => rows.map(({ name }) => name));
}

export function readNames(workspaceId: string): Query<Names> {
  const namesIn = (table: typeof agents | typeof connections) =>
    orm.select({ id: table.id, name: table.name }).from(table).where(eq(table.workspaceId, workspaceId));
  const all = query(namesIn(agents).unionAll(namesIn(connections)));
  return mapQuery(all, (rows) => new Map(rows.map(({ id, name }) => [id, name])));
}
