/** Searching refunds, for the API and for the console. */
import type { z } from "zod";
import { refundIdFor } from "../../../core/ids.ts";
import { STATUSES } from "../../../core/refund/refund.ts";
import { pageCountsOf, rowsBefore, rowsToCount } from "../../../platform/database/page-queries.ts";
import { listsOf, mergePages, onlyLooseMatch } from "../../../platform/database/paging.ts";
import { listAgentNames } from "../../../platform/database/policy.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type Actor, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import { pagingOf } from "../../../platform/operations/paging.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import type { Services } from "../../../platform/services.ts";
import { type PaymentRecord, searchPayments } from "../../payments/queries/search.ts";
import { customerOf, outsideRefundViews } from "../../payments/views.ts";
import { type RefundFilter, refundRanges, searchRefunds } from "../queries/search.ts";
import { refundView } from "../views.ts";

const PAYMENTS_SEARCHED_FOR_OUTSIDE = 20;

function madeElsewhere(
  lists: PaymentRecord[][],
  { from = 0, to = Number.POSITIVE_INFINITY, ...filter }: RefundFilter,
): Wire.FoundOutsideRefund[] {
  const { rows } = mergePages(lists, PAYMENTS_SEARCHED_FOR_OUTSIDE, ({ payment }) => ({
    at: payment.paidAt,
    id: payment.id,
  }));
  const isInWindow = ({ createdAt }: Wire.OutsideRefund): boolean =>
    createdAt === undefined || (Date.parse(createdAt) >= from && Date.parse(createdAt) < to);
  return rows.flatMap((record) => {
    const { id, orderId, currency } = record.payment;
    const about = { paymentId: id, orderId: orderId ?? undefined, customer: customerOf(record.payment), currency };
    return outsideRefundViews(record)
      .filter(isInWindow)
      .filter(
        ({ amountMinor }) =>
          amountMinor === (filter.amountMinor ?? amountMinor) && currency === (filter.currency ?? currency),
      )
      .map((outside) => ({ ...about, ...outside }));
  });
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

async function findPage(
  services: Services,
  actor: Actor,
  filter: RefundFilter,
  { isForConsole }: { isForConsole: boolean },
) {
  const { query, status, refundId, paymentId, after, agentId } = filter;
  const now = services.now();
  const scope = scopeOf(actor);
  const ranges = isForConsole ? refundRanges(scope, filter, now) : [];
  const namesSomeone = query !== undefined || scope.customer !== null;
  const outsideFilter = { query: query?.text, isRefundedDirectly: !query, limit: PAYMENTS_SEARCHED_FOR_OUTSIDE };
  const seeksOutside = namesSomeone && [status, refundId, paymentId, after, agentId].every((each) => !each);
  const [refunds, payments, counted, before, [agents = []]] = await services.ledger.groups([
    searchRefunds(scope, filter, now),
    seeksOutside ? searchPayments(scope, outsideFilter) : [],
    ranges.map((range) => rowsToCount(range, filter)),
    ranges.flatMap((range) => rowsBefore(range, filter)),
    isForConsole ? [listAgentNames(actor.workspace.id)] : [],
  ]);

  const isLoose = onlyLooseMatch([...refunds, ...payments]);
  const page = mergePages(listsOf(refunds, isLoose), filter.limit, ({ refund }) => ({
    at: refund.createdAt,
    id: refund.id,
  }));
  return {
    refunds: page.rows.map((record) => refundView(services, actor, record)),
    outsideRefunds: madeElsewhere(listsOf(payments, isLoose), filter),
    paging: pagingOf(pageCountsOf(listsOf(counted, isLoose), listsOf(before, isLoose), filter.limit), page.next),
    isLoose,
    agents,
  };
}

export const listRefunds = readOperation({
  allow: ["agent", "viewer"],
  input: searchFields,
  async run(services, actor, input): Promise<Wire.RefundList> {
    const filter = filterOf(actor, input, services.now());
    const { refunds, outsideRefunds, paging, isLoose } = await findPage(services, actor, filter, {
      isForConsole: false,
    });
    return {
      data: refunds,
      nextCursor: paging.next,
      outsideRefunds: outsideRefunds.length > 0 ? outsideRefunds : undefined,
      looseMatch: isLoose || undefined,
    };
  },
});

/** The console's list: the same search, with more filters, a count and a link to the previous page. */
export const browseRefunds = readOperation({
  allow: ["viewer"],
  input: {
    ...searchFields,
    amountMinor: fields.amountMinor.optional(),
    currency: fields.currency.optional(),
    agentId: fields.text(100).optional(),
  },
  async run(services, actor, { amountMinor, currency, agentId, ...input }) {
    const filter = { ...filterOf(actor, input, services.now()), amountMinor, currency, agentId };
    return findPage(services, actor, filter, { isForConsole: true });
  },
});
