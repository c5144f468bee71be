import type { Labels } from "../core/payment/payment.ts";
import { boundedList } from "./text.ts";

/** Labels come from several reads, in any order, and none takes away what another brought. */
export function mergeLabels(known: Labels | null, found: Labels): Labels {
  return {
    orderId: found.orderId ?? known?.orderId,
    invoiceNumber: found.invoiceNumber ?? known?.invoiceNumber,
    summary: found.summary ?? known?.summary,
    references: boundedList([...(known?.references ?? []), ...found.references]),
  };
}

export function orderIdOf(labels: Labels | null): string | null {
  return labels?.orderId ?? labels?.invoiceNumber ?? null;
}
