/** The rows behind a statement's lines and the export, and the sums of those that have no daily total. */
import { and, asc, desc, eq, gte, lt, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Part, PartSum } from "../../../core/money/statement.ts";
import { UNLISTED } from "../../../core/payment/balance.ts";
import type { ProviderAnswer, Review } from "../../../core/refund/refund.ts";
import type { Span } from "../../../core/time/period.ts";
import { mapQuery, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { connections, events, outsideRefunds, payments, refunds } from "../../../platform/database/schema.ts";
import { OUTSIDE_PARTS, type OutsidePart } from "../../payments/queries/outside-totals.ts";

/** Rows of every part sort together by this. As in SQLite, a number comes before any text. */
export interface Place {
  at: number;
  paymentId: string;
  tieBreaker: number | string;
}

export interface Movement extends Place {
  /** Negative for a reversal. */
  movedMinor: number;
  currency: string;
  connectionId: string;
  orderId: string | null;
  providerPaymentId: string;
  /** A name, or else an e-mail address. */
  customer: string | null;
  /** Its number. */
  invoice: string | null;
  answer: Pick<ProviderAnswer, "refundId" | "balanceTransaction"> | null;
  /** Whether a refund made directly at the provider has yet to finish. */
  isPending?: boolean;
  /** The rest is absent from a refund made directly at the provider. */
  refundId?: string;
  agentId?: string;
  madeBy?: string | null;
  review?: Review;
  recordedBy?: string | null;
  reference?: string | null;
  reason?: string | null;
  /** The number of the one that Refundgate issued or found. */
  creditNote?: string | null;
}

/** The rows of the span that come after the place or, backwards, those up to and including it. */
export interface MovementRange extends Place, Span {
  workspaceId: string;
  currency: string | null;
  limit: number;
}

const OF_PAYMENT = {
  paymentId: payments.id,
  currency: payments.currency,
  connectionId: payments.connectionId,
  orderId: payments.orderId,
  providerPaymentId: payments.providerPaymentId,
  customer: sql<string | null>`coalesce(${payments.customerName}, ${payments.customerEmail})`.as("customer"),
  invoice: sql<
    string | null
  >`coalesce(${payments.labels} ->> 'invoiceNumber', ${payments.purchase} ->> '$.invoice.number')`.as("invoice"),
};

const OF_REFUND = {
  refundId: sql<string>`${refunds.id}`.as("refund_id"),
  agentId: refunds.agentId,
  madeBy: refunds.madeBy,
  review: refunds.review,
  reference: refunds.reference,
  reason: sql<string | null>`${refunds.submitted} ->> 'reason'`.as("reason"),
  creditNote: sql<string | null>`(select max(value ->> '$.creditNote.number') from json_each(${refunds.followUps}))`.as(
    "credit_note",
  ),
};

export type Direction = "forwards" | "backwards";
type Source = (range: MovementRange) => Query<Movement[]>;

const inOrder = (direction: Direction, ...columns: SQLWrapper[]): SQL[] =>
  columns.map((column) => (direction === "forwards" ? asc(column) : desc(column)));

/** One bound on each side, so that the index is entered at the right place. */
function inRange(
  direction: Direction,
  range: Slots<MovementRange>,
  at: SQLWrapper,
  paymentId: SQLWrapper,
  tieBreaker: SQLWrapper,
): SQL {
  const [side, end] = direction === "forwards" ? [sql`>`, sql`< ${range.until}`] : [sql`<=`, sql`>= ${range.since}`];
  return sql`(${at}, ${paymentId}, ${tieBreaker}) ${side} (${range.at}, ${range.paymentId}, ${range.tieBreaker}) and ${at} ${end}
    and ${payments.id} = ${paymentId} and +${payments.currency} = coalesce(${range.currency}, ${payments.currency})`;
}

/** The provider's ids come from the event, which never changes. `moves` repeats the condition of the index to follow. */
const ours = (direction: Direction, moves: SQL): Source =>
  prepared((range: Slots<MovementRange>) =>
    orm
      .select({
        ...OF_PAYMENT,
        ...OF_REFUND,
        at: events.at,
        tieBreaker: events.sequence,
        movedMinor: events.movedMinor,
        answer: events.answer,
        recordedBy: events.actor,
      })
      .from(events)
      .crossJoin(refunds)
      .crossJoin(payments)
      .where(
        and(
          eq(events.workspaceId, range.workspaceId),
          moves,
          inRange(direction, range, events.at, events.paymentId, events.sequence),
          eq(refunds.id, events.refundId),
        ),
      )
      .orderBy(...inOrder(direction, events.at, events.paymentId, events.sequence))
      .limit(sql.placeholder("limit")),
  );

const isPendingOutside = sql`${outsideRefunds.state} = 'pending'`;

function outside(direction: Direction, part: OutsidePart, only?: SQL): Source {
  const { at, movedMinor } = OUTSIDE_PARTS[part];
  // "!" sorts before anything in an id, so a reversal comes straight after its refund.
  const tieBreaker = sql<string>`':' || ${outsideRefunds.key} || ${part === "elsewhere" ? "" : "!"}`;
  const select = prepared((range: Slots<MovementRange>) =>
    orm
      .select({
        ...OF_PAYMENT,
        at: sql<number>`${at}`.as("at"),
        tieBreaker: tieBreaker.as("tie"),
        movedMinor: movedMinor.as("moved_minor"),
        key: outsideRefunds.key,
        isPending: sql`${isPendingOutside}`.mapWith(Boolean).as("is_pending"),
      })
      .from(outsideRefunds)
      .crossJoin(payments)
      .where(
        and(
          eq(outsideRefunds.workspaceId, range.workspaceId),
          only,
          inRange(direction, range, at, outsideRefunds.paymentId, tieBreaker),
        ),
      )
      .orderBy(...inOrder(direction, at, outsideRefunds.paymentId, outsideRefunds.key))
      .limit(sql.placeholder("limit")),
  );
  return (range) =>
    mapQuery(select(range), (rows) =>
      rows.map(({ key, ...row }) => ({ ...row, answer: key.startsWith(UNLISTED) ? null : { refundId: key } })),
    );
}

export function inConnectionsOf(workspaceId: SQL): SQL {
  return sql`${refunds.connectionId} in (select ${connections.id} from ${connections} where ${connections.workspaceId} = ${workspaceId})`;
}

const sentAt = sql<number>`coalesce(${refunds.sending} ->> 'firstSentAt', ${refunds.statusSince})`;
const isUnsettled = sql`${refunds.status} in ('submitting', 'pending', 'outcome_unknown')`;
const unsettledPart = sql<Part>`iif(${refunds.status} = 'pending', 'pending', 'unknown')`;

const unsettled = (direction: Direction, part: Part): Source =>
  prepared((range: Slots<MovementRange>) =>
    orm
      .select({
        ...OF_PAYMENT,
        ...OF_REFUND,
        at: sentAt.as("at"),
        tieBreaker: sql<string>`${refunds.id}`.as("tie"),
        movedMinor: refunds.amountMinor,
        answer: sql`${refunds.providerRefundId}`.mapWith((refundId: string) => ({ refundId })).as("answer"),
      })
      .from(refunds)
      .crossJoin(payments)
      .where(
        and(
          inConnectionsOf(range.workspaceId),
          isUnsettled,
          eq(unsettledPart, part),
          inRange(direction, range, sentAt, refunds.paymentId, refunds.id),
        ),
      )
      .orderBy(...inOrder(direction, sentAt, refunds.paymentId, refunds.id))
      .limit(sql.placeholder("limit")),
  );

const sources = (direction: Direction): Record<Part, Source> => ({
  refunded: ours(direction, sql`${events.movedMinor} <> 0 and +${events.movedMinor} > 0`),
  reversed: ours(direction, sql`${events.movedMinor} < 0`),
  elsewhere: outside(direction, "elsewhere"),
  elsewhere_pending: outside(direction, "elsewhere", isPendingOutside),
  elsewhere_reversed: outside(direction, "elsewhere_reversed"),
  pending: unsettled(direction, "pending"),
  unknown: unsettled(direction, "unknown"),
});
const SOURCES = { forwards: sources("forwards"), backwards: sources("backwards") };

export function listMovements(part: Part, range: MovementRange, direction: Direction): Query<Movement[]> {
  return SOURCES[direction][part](range);
}

function compare(a: number | string, b: number | string): number {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return Number(a > b) - Number(a < b);
}

export function byPlace(a: Place, b: Place): number {
  return a.at - b.at || compare(a.paymentId, b.paymentId) || compare(a.tieBreaker, b.tieBreaker);
}

/** The refunds that were made directly at the provider in the span, and are pending today. */
export const sumPendingOutside: (range: Span & { workspaceId: string }) => Query<PartSum[]> = prepared(
  ({ workspaceId, since, until }) =>
    orm
      .select({
        currency: outsideRefunds.currency,
        part: sql<Part>`'elsewhere_pending'`.as("part"),
        count: sql<number>`count(*)`,
        amountMinor: sql<number>`sum(${outsideRefunds.amountMinor})`,
      })
      .from(outsideRefunds)
      .where(
        and(
          eq(outsideRefunds.workspaceId, workspaceId),
          isPendingOutside,
          gte(outsideRefunds.createdAt, since),
          lt(outsideRefunds.createdAt, until),
        ),
      )
      // The plus keeps SQLite from reading the whole index of currencies to save a sort.
      .groupBy(sql`+${outsideRefunds.currency}`),
);

/** The refunds that were sent before `until` and are not settled today. */
export const sumUnsettled: (range: { workspaceId: string; until: number }) => Query<PartSum[]> = prepared(
  ({ workspaceId, until }) =>
    orm
      .select({
        currency: refunds.currency,
        part: unsettledPart.as("part"),
        count: sql<number>`count(*)`,
        amountMinor: sql<number>`sum(${refunds.amountMinor})`,
      })
      .from(refunds)
      .where(and(inConnectionsOf(workspaceId), isUnsettled, lt(sentAt, until)))
      .groupBy(refunds.currency, unsettledPart),
);
