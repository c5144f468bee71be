/** Erasing payments that are stored, and keeping an erased customer's others from being stored whole. */
import pMap from "p-map";
import { customerKeyOf, ownersOf } from "../../core/payment/customers.ts";
import { erasedPayment, markOf } from "../../core/payment/erasure.ts";
import type { Payment } from "../../core/payment/payment.ts";
import { commit } from "../../platform/journal/commit.ts";
import type { Entry } from "../../platform/journal/entry.ts";
import { OPEN_CONNECTIONS, type Services } from "../../platform/services.ts";
import { keepRefundsOfStored } from "./erased-refunds.ts";
import { type Erasable, listMarks, type Marking } from "./queries/erasure-marks.ts";

/** False if a guard failed, and nothing was erased. `more` commits with it. */
export async function eraseChunk(
  services: Services,
  workspaceId: string,
  chunk: readonly Erasable[],
  more: Entry,
): Promise<boolean> {
  // Done first: an object of format 1 may hold personal data, and after the erasure nothing would lead to it.
  const refunds = chunk.flatMap((payment) => payment.refunds);
  await pMap(refunds, ({ id }) => services.refundObject(id).handOver(), { concurrency: OPEN_CONNECTIONS });
  const ids = chunk.map(({ id }) => id);
  const history = await keepRefundsOfStored(services, workspaceId, ids);
  const { outcome } = await commit(services, {
    guards: [["paymentsHaveNoOpenRefund", { ids }], ["allAreIndexed", {}], ...history.guards, ...more.guards],
    writes: [
      // Whatever was decided on an earlier read now loses its race, and so cannot write the details back.
      ["advancePolicy", workspaceId],
      ["erasePayments", { workspaceId, ids, at: services.now() }],
      ...history.writes,
      ...more.writes,
    ],
    isBackground: true,
  });
  return outcome === "committed";
}

/** Gives a function that erases those of these payments that were made before their customer was erased. */
export async function eraserFor(
  services: Services,
  connectionId: string,
  { salt, hasMarks, formerSalts }: Marking,
  payments: readonly Payment[],
): Promise<(payment: Payment) => Payment> {
  const salts = [...new Set([salt, ...formerSalts.map((former) => former.salt)])];
  const marksOf = (owner: string): string[] => salts.map((each) => markOf(each, customerKeyOf(owner)));
  const hashesOf = (payment: Payment): string[] =>
    hasMarks ? [payment.id, ...ownersOf(payment).flatMap(marksOf)] : [];
  const hashes = payments.flatMap(hashesOf);
  const marks = hashes.length === 0 ? [] : await services.ledger.run(listMarks({ connectionId, hashes }));
  return (payment) => {
    const own = hashesOf(payment);
    const mark = marks.find(({ hash, erasedAt }) => own.includes(hash) && payment.paidAt <= erasedAt);
    return mark ? erasedPayment(payment, mark.erasedAt) : payment;
  };
}
