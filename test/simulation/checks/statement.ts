/** The statement for the whole history, against the record, the export and the providers' money. */
import { recordPayment } from "../../../src/features/payments/operations/payments.ts";
import { exportMovements, getOverview } from "../../../src/features/reports/operations/reports.ts";
import { OWNER } from "../../support/world.ts";
import { sum } from "../record/wire.ts";
import type { Sale, Shop } from "../shops.ts";
import type { Checker } from "./checker.ts";

const PERIOD = { from: "2027-01-01", to: "2027-12-31" };

/** Where refunds cannot be listed, doubt or a person's word may stand against the provider. */
function canBeMatched({ record, world }: Checker, sale: Sale): boolean {
  const { provider } = sale.shop;
  const made = provider.refundsOf(world, sale.id);
  const agrees = ({ id, status }) => {
    const state = made.find(({ ours }) => ours === id)?.state;
    return state ? state === status : !["succeeded", "pending", "outcome_unknown"].includes(status);
  };
  return sale.showsRefunds && record.requestsOn(sale).every(agrees);
}

export async function checkStatement(checker: Checker, shop: Shop) {
  const { world, record } = checker;
  const sales = record.policyOf(shop).deleted[shop.connectionId] ? [] : shop.sales;
  // With no webhook, a refund made elsewhere is seen only when its payment is read.
  for (const { id } of sales) await world.call(shop, shop.recorder, recordPayment, { providerPaymentId: id });
  const asOwner = (operation, input) => world.as(OWNER, operation, input, world.services, shop.id);
  const { statements } = await asOwner(getOverview, PERIOD);
  const rows = (await Array.fromAsync((await asOwner(exportMovements, { ...PERIOD, outside: true })).pages)).flat();

  for (const currency of new Set(shop.currencies)) {
    const lines = statements.find((statement) => statement.currency === currency)?.lines;
    const shown = (line: string) => lines?.[line].amountMinor ?? 0;
    const same = (what: string, figure: number, truth: number) =>
      checker.expect(figure === truth, `the statement has ${figure} ${currency} for ${what}, not ${truth}`);
    const inCurrency = (each) => each.currency === currency;

    const requests = record.requestsIn(shop).filter(inCurrency);
    for (const [line, status] of Object.entries({ net: "succeeded", pending: "pending", unknown: "outcome_unknown" }))
      same(line, shown(line), sum(requests.filter((request) => request.status === status)));
    same("the export", shown("total"), sum(rows.filter(inCurrency).map(({ movedMinor }) => ({ amount: movedMinor }))));

    const sold = sales.filter(inCurrency);
    if (!sold.every((sale) => canBeMatched(checker, sale))) continue;
    const all = sold.flatMap(({ id }) => shop.provider.refundsOf(world, id));
    const made = all.filter(({ state }) => state !== "failed");
    // A bare total that falls cannot be told from one that lags, so what was once seen in it stays counted.
    const mayStay = shop.provider.showsEverything ? [] : all.filter(({ ours, state }) => !ours && state === "failed");
    const figure = shown("total") + shown("pending");
    same("the provider's list", figure, Math.min(Math.max(figure, sum(made)), sum(made) + sum(mayStay)));
    if (made.length > 0) checker.count(`statement matched on ${shop.provider.name}`);
  }
}
