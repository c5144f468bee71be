import type * as z from "zod";
import type { Connection } from "../../../core/policy/policy.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../../../core/refusal.ts";
import { isoTime } from "../../../core/time/calendar.ts";
import { pageCountsOf, rowsBefore, rowsToCount } from "../../../platform/database/page-queries.ts";
import { listsOf, mergePages, onlyLooseMatch } from "../../../platform/database/paging.ts";
import * as fields from "../../../platform/operations/fields.ts";
import {
  type Actor,
  connectionOf,
  connectionsInScope,
  invalid,
  isForCustomer,
  operation,
  readOperation,
  scopeOf,
} from "../../../platform/operations/operation.ts";
import { pagingOf } from "../../../platform/operations/paging.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import type { Services } from "../../../platform/services.ts";
import { ProviderProblem } from "../../../providers/provider.ts";
import { providerKind } from "../../../providers/registry.ts";
import { fetchWithinBudget } from "../lookup-budget.ts";
import { fetchUnseen } from "../on-demand.ts";
import { oldestPaymentAt, paymentRanges, searchPayments } from "../queries/search.ts";
import { paymentView } from "../views.ts";

/** A name or an order number can have the very shape of a Clip receipt number. */
const PLAIN_WORD = /^[a-z0-9]+$/i;

function meansNotAsked(error: unknown): boolean {
  if (error instanceof ProviderProblem) return true;
  return error instanceof Refused && ["provider_unavailable", "rate_limited"].includes(error.refusal.code);
}

/** Many a name looks like an id, so a provider that cannot be asked does not fail a search for a plain word. */
async function fetchIfId(
  services: Services,
  actor: Actor,
  query: string,
): Promise<{ paymentId?: string; providerNotAsked: boolean }> {
  const purpose = PLAIN_WORD.test(query) ? "guess" : "lookup";
  try {
    const found = await fetchUnseen(services, actor, scopeOf(actor), query, purpose);
    return { paymentId: found?.payment.id, providerNotAsked: false };
  } catch (error) {
    if (purpose === "guess" && meansNotAsked(error)) return { providerNotAsked: true };
    throw error;
  }
}

const searchFields = {
  query: fields.searchText
    .optional()
    .describe("A name, an e-mail address, an order, invoice or receipt number, or an id."),
  amountMinor: fields.amountMinor.optional().describe("The exact amount paid, in minor units: 15000 for $150.00."),
  currency: fields.currency.optional().describe('A currency code, such as "usd".'),
  last4: fields.last4.optional().describe("The card's last four digits. Give a day or an amount too."),
  ...fields.windowFields,
};

async function findPage(
  services: Services,
  actor: Actor,
  input: z.output<z.ZodObject<typeof searchFields>>,
  { isCounted }: { isCounted: boolean },
) {
  const scope = scopeOf(actor);
  const { query, amountMinor, currency, last4 } = input;
  const window = fields.toWindow(input, actor.workspace.timeZone, services.now());
  const currenciesInUse = [...new Set(connectionsInScope(actor).flatMap(({ currencies }) => currencies))];
  const search = async (text: string | undefined) => {
    const filter = { amountMinor, currency, last4, currenciesInUse, ...window, query: text };
    const ranges = isCounted ? paymentRanges(scope, filter) : [];
    const [[oldest = null], results, counted, before] = await services.ledger.groups([
      [oldestPaymentAt(scope)],
      searchPayments(scope, filter),
      ranges.map((range) => rowsToCount(range, window)),
      ranges.flatMap((range) => rowsBefore(range, window)),
    ]);
    const isLoose = onlyLooseMatch(results);
    const page = mergePages(listsOf(results), window.limit, ({ payment }) => ({ at: payment.paidAt, id: payment.id }));
    const counts = pageCountsOf(listsOf(counted, isLoose), listsOf(before, isLoose), window.limit);
    const paging = pagingOf(counts, page.next);
    return { records: page.rows, paging, isLoose, oldest };
  };
  const stored = await search(query);
  if (query === undefined || input.cursor || stored.records.length > 0) return { ...stored, providerNotAsked: false };
  const { paymentId, providerNotAsked } = await fetchIfId(services, actor, query);
  return { ...(paymentId ? await search(paymentId) : stored), providerNotAsked };
}

export const listPayments = readOperation({
  allow: ["agent", "viewer"],
  input: searchFields,
  async run(services, actor, input): Promise<Wire.PaymentList> {
    const { records, paging, isLoose, oldest, providerNotAsked } = await findPage(services, actor, input, {
      isCounted: false,
    });
    return {
      data: records.map((record) => paymentView(services, actor, record)),
      nextCursor: paging.next,
      looseMatch: isLoose || undefined,
      providerNotAsked: providerNotAsked || undefined,
      recordsSince: oldest === null || isForCustomer(actor) ? undefined : isoTime(oldest),
    };
  },
});

/** The console's list: the same search, with a count and a link to the previous page. */
export const browsePayments = readOperation({
  allow: ["viewer"],
  input: searchFields,
  run: (services, actor, input) => findPage(services, actor, input, { isCounted: true }),
});

export const recordPayment = operation({
  allow: ["recorder"],
  input: {
    providerPaymentId: fields
      .text(200)
      .describe("The provider's id. The amount and the customer are read from the provider."),
    connectionId: fields.text(60).optional().describe("Needed only if several connections could hold the payment."),
    orderId: fields.text(200).optional().describe("Your own order id. It replaces the one in the provider's data."),
  },
  async run(
    services,
    actor,
    { providerPaymentId, connectionId, orderId },
  ): Promise<{ payment: Wire.Payment; isNew: boolean }> {
    const couldHoldIt = ({ provider }: Connection): boolean => providerKind(provider).isPaymentId(providerPaymentId);
    // An archived connection is taken only if there is no other, and is then refused as archived.
    const chosenId =
      connectionId ??
      (actor.connections.some(couldHoldIt) ? undefined : actor.archivedConnections.find(couldHoldIt)?.id);
    const candidates = chosenId ? [connectionOf(actor, chosenId)] : actor.connections.filter(couldHoldIt);
    if (candidates.length > 1) {
      throw invalid(
        "connectionId",
        `is needed, because the payment could be on any of: ${candidates.map(({ id }) => id).join(", ")}.`,
      );
    }
    const [connection] = candidates;
    const result = connection
      ? await fetchWithinBudget(services, providerPaymentId, {
          connection,
          caller: actor.agent.id,
          purpose: "record",
          isFromBackend: true,
          guards: actor.callerChecks,
          orderId,
        })
      : PAYMENT_NOT_FOUND;
    if ("reason" in result && result.reason === "payment_not_found") {
      throw Refused.from({ reason: "payment_not_at_provider" });
    }
    if ("reason" in result) throw Refused.from(result);
    return { payment: paymentView(services, actor, result), isNew: result.isNew };
  },
});
