/** Keeps a customer's recent refunds counted when their payments are erased, and drops them once they no longer count. */
import { isSameRefund } from "../../core/payment/balance.ts";
import type { Payer } from "../../core/payment/customers.ts";
import { takesFromPayment } from "../../core/refund/refund.ts";
import { endOfUtcDay, historyHashesOf, historyStart } from "../../core/refund/refund-history.ts";
import { commitWrites } from "../../platform/journal/commit.ts";
import type { Entry, Write } from "../../platform/journal/entry.ts";
import type { Services } from "../../platform/services.ts";
import { type ErasedRefund, findLapsedRefund, listRefundTimes } from "./queries/erased-refunds.ts";
import type { PaymentRecord } from "./queries/search.ts";

function rowsFor(workspaceId: string, salt: string, payer: Payer, times: number[]): ErasedRefund[] {
  return times.flatMap((at) => {
    const token = crypto.randomUUID();
    return historyHashesOf(salt, payer).map((hash) => ({ workspaceId, hash, token, dayEndsAt: endOfUtcDay(at) }));
  });
}

const keep = (rows: ErasedRefund[]): Write[] => (rows.length > 0 ? [["keepErasedRefunds", { rows }]] : []);

/** To be committed with the erasure of these stored payments. It fails if one of them has had another refund since. */
export async function keepRefundsOfStored(services: Services, workspaceId: string, ids: string[]): Promise<Entry> {
  const since = historyStart(services.now());
  const found = await services.ledger.run(listRefundTimes({ ids, since }));
  return {
    guards: [["refundCountIs", { ids, since, count: found.flatMap(({ times }) => times).length }]],
    writes: keep(found.flatMap(({ salt, times, ...payer }) => rowsFor(workspaceId, salt, payer, times))),
  };
}

/** For payments that are erased as they are saved, because their customer was erased before. */
export function keepRefundsOfSaved(salt: string, records: readonly PaymentRecord[], now: number): Write[] {
  const rows = records.flatMap(({ payment, refunds }) => {
    const outside = payment.listedRefunds.filter(
      (listed) => listed.state !== "failed" && !refunds.some((ours) => isSameRefund(ours, listed)),
    );
    const times = [
      ...refunds.filter(({ status }) => takesFromPayment(status)).map(({ createdAt }) => createdAt),
      ...outside.map(({ createdAt }) => createdAt ?? payment.readAt),
      ...(payment.unlistedMinor > 0 ? [payment.readAt] : []),
    ];
    return rowsFor(
      payment.workspaceId,
      salt,
      payment,
      times.filter((at) => at > historyStart(now)),
    );
  });
  return keep(rows);
}

export async function sweepErasedRefunds(services: Services): Promise<void> {
  const lapsed = { until: historyStart(services.now()) };
  const found = await services.ledger.run(findLapsedRefund(lapsed));
  if (found.length > 0) await commitWrites(services, [["dropErasedRefunds", lapsed]]);
}
