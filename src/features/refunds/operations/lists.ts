/** Searching refunds, for the API and for the console. */
import type * as z from "zod";
import { refundIdFor } from "../../../core/ids.ts";
import { STATUSES } from "../../../core/refund/refund.ts";
import {
  firstPositionOf,
  type IndexRange,
  pageCountsOf,
  pageOf,
  rowsBefore,
  rowsToCount,
} from "../../../platform/database/page-queries.ts";
import { listsOf, mergePages, onlyLooseMatch, type Position } from "../../../platform/database/paging.ts";
import { listAgentNames } from "../../../platform/database/policy.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type Actor, connectionsInScope, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { pagingOf } from "../../../platform/operations/paging.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import { withAmountInQuery } from "../../payments/queries/amount-in-query.ts";
import { type PaymentRecord, paymentRanges } from "../../payments/queries/search.ts";
import { customerOf, outsideRefundViews } from "../../payments/views.ts";
import {
  DIRECT_REFUND_RECORD,
  type DirectRefundRecord,
  directRefundRanges,
  positionOfDirect,
} from "../queries/direct-refunds.ts";
import { searchRefundedDirectly } from "../queries/refunded-directly.ts";
import { REFUND_RECORD, type RefundFilter, type RefundRecord, refundRanges, searchRefunds } from "../queries/search.ts";
import { refundView } from "../views.ts";

const MAX_PAYMENTS_WITH_OUTSIDE = 20;

const positionOfRefund = ({ refund }: RefundRecord): Position => ({ at: refund.createdAt, id: refund.id });

function madeElsewhere(
  lists: PaymentRecord[][],
  { from = 0, to = Number.POSITIVE_INFINITY }: RefundFilter,
): Pick<Wire.RefundList, "outsideRefunds" | "moreOutsideRefunds"> {
  const { rows, next } = mergePages(lists, MAX_PAYMENTS_WITH_OUTSIDE, ({ payment }) => ({
    at: payment.paidAt,
    id: payment.id,
  }));
  const isInWindow = ({ createdAt }: Wire.OutsideRefund): boolean =>
    createdAt === undefined || (Date.parse(createdAt) >= from && Date.parse(createdAt) < to);
  const found = rows.flatMap((record) => {
    const { id, orderId, currency } = record.payment;
    const about = { paymentId: id, orderId: orderId ?? undefined, customer: customerOf(record.payment), currency };
    return outsideRefundViews(record)
      .filter(isInWindow)
      .map((outside) => ({ ...about, ...outside }));
  });
  return { outsideRefunds: found.length > 0 ? found : undefined, moreOutsideRefunds: next ? true : undefined };
}

const searchFields = {
  requestKey: fields.requestKey.optional(),
  paymentId: fields.paymentId.optional(),
  status: fields.choice(STATUSES).optional(),
  query: fields.searchText.optional().describe("A refund id, a requestKey, or anything that finds its payment."),
  ...fields.windowFields,
};

function filterOf(actor: Actor, input: z.output<z.ZodObject<typeof searchFields>>, now: number): RefundFilter {
  const { id: workspaceId, timeZone } = actor.workspace;
  const { requestKey, paymentId, status, query: text } = input;
  return {
    ...fields.toWindow(input, timeZone, now),
    refundId: requestKey === undefined ? undefined : refundIdFor(workspaceId, requestKey),
    paymentId,
    status,
    query: text === undefined ? undefined : { text, refundIds: [text, refundIdFor(workspaceId, text)] },
  };
}

export const listRefunds = readOperation({
  allow: ["agent", "viewer"],
  input: searchFields,
  async run(services, actor, input): Promise<Wire.RefundList> {
    const now = services.now();
    const scope = scopeOf(actor);
    const filter = filterOf(actor, input, now);
    const { query, status, refundId, paymentId, after, from, to } = filter;
    const namesSomeone = query !== undefined || scope.customer !== null;
    const outsideFilter = { query: query?.text, from, to, limit: MAX_PAYMENTS_WITH_OUTSIDE };
    const seeksOutside = namesSomeone && [status, refundId, paymentId, after].every((each) => !each);
    // A customer who is found exactly and has no refund must not be shown those of a similar name.
    const payerRanges = seeksOutside && query ? paymentRanges(scope, { query: query.text, limit: 0 }) : [];
    const [refunds, payments, payers] = await services.ledger.groups([
      searchRefunds(scope, filter, now),
      seeksOutside ? searchRefundedDirectly(scope, outsideFilter) : [],
      payerRanges.filter(({ isLoose }) => !isLoose).map((range) => firstPositionOf(range)),
    ]);

    const isLoose = onlyLooseMatch([...refunds, ...payments, ...payers]);
    const page = mergePages(listsOf(refunds, isLoose), filter.limit, positionOfRefund);
    return {
      data: page.rows.map((record) => refundView(services, actor, record)),
      nextCursor: fields.cursorOf(page),
      ...madeElsewhere(listsOf(payments, isLoose), filter),
      looseMatch: isLoose || undefined,
    };
  },
});

/** In place of an agent's id, it keeps only the refunds that were made directly at the provider. */
export const MADE_DIRECTLY = "direct";

export type BrowsedRefund = Wire.Refund | DirectRefundRecord;

/** The console's list. It has direct refunds among the others, more filters, a count and a link to the previous page. */
export const browseRefunds = readOperation({
  allow: ["viewer"],
  input: {
    ...searchFields,
    amountMinor: fields.amountMinor.optional(),
    currency: fields.currency.optional(),
    agentId: fields.text(100).optional(),
  },
  async run(services, actor, { amountMinor, currency, agentId, ...input }) {
    const now = services.now();
    const scope = scopeOf(actor);
    const window = fields.toWindow(input, actor.workspace.timeZone, now);
    const currencies = [...new Set(connectionsInScope(actor).flatMap((connection) => connection.currencies))];
    const rangesBy = (rangesOf: (filter: RefundFilter) => IndexRange[]): IndexRange[] =>
      withAmountInQuery({ query: input.query, amountMinor }, currencies, ({ query, amountMinor: sought }) =>
        rangesOf({ ...filterOf(actor, { ...input, query }, now), amountMinor: sought, currency, agentId }),
      );
    const listsDirect = (agentId ?? MADE_DIRECTLY) === MADE_DIRECTLY && input.requestKey === undefined;
    const ownRanges = agentId === MADE_DIRECTLY ? [] : rangesBy((filter) => refundRanges(scope, filter, now));
    const directRanges = listsDirect ? rangesBy((filter) => directRefundRanges(scope, filter)) : [];
    const ranges = [...ownRanges, ...directRanges];
    // A customer who is found exactly and has no refund must not be shown those of a similar name.
    const payerRanges = input.query === undefined ? [] : paymentRanges(scope, { query: input.query, limit: 0 });
    const [own, direct, payers, counted, before, [agents = []]] = await services.ledger.groups([
      ownRanges.map((range) => pageOf(REFUND_RECORD, range, window)),
      directRanges.map((range) => pageOf(DIRECT_REFUND_RECORD, range, window)),
      payerRanges.filter(({ isLoose }) => !isLoose).map((range) => firstPositionOf(range)),
      ranges.map((range) => rowsToCount(range, window)),
      ranges.flatMap((range) => rowsBefore(range, window)),
      [listAgentNames(actor.workspace.id)],
    ]);

    const isLoose = onlyLooseMatch([...counted, ...payers]);
    const lists = listsOf<RefundRecord | DirectRefundRecord>([...own, ...direct], isLoose);
    const page = mergePages(lists, window.limit, (row) =>
      "direct" in row ? positionOfDirect(row) : positionOfRefund(row),
    );
    return {
      refunds: page.rows.map((row): BrowsedRefund => ("direct" in row ? row : refundView(services, actor, row))),
      paging: pagingOf(pageCountsOf(listsOf(counted, isLoose), listsOf(before, isLoose), window.limit), page.next),
      isLoose,
      agents,
    };
  },
});
