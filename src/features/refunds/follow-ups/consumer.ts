/** The only code that carries out a follow-up. It claims a try from the refund's object, and reports what that proved. */
import type { Payment } from "../../../core/payment/payment.ts";
import type { FollowUpReport, FollowUpTry } from "../../../core/refund/machine/types.ts";
import type { Refund } from "../../../core/refund/refund.ts";
import { PROVIDER_TIMEOUT_MS } from "../../../core/refund/schedule.ts";
import { enqueue, logFailure, type Services } from "../../../platform/services.ts";
import { ProviderProblem } from "../../../providers/provider.ts";
import { openChecked } from "../../payments/connect.ts";
import { ensurePurchase } from "../../payments/purchase.ts";
import { tell } from "../provider-reads.ts";
import { FOLLOW_UPS_PER_SECOND, isPaused, listDueFollowUps } from "../queries/follow-ups.ts";
import { cancelSubscription, issueCreditNote, type WhyNotWrite } from "./provider-calls.ts";

interface Claimed extends FollowUpTry {
  refund: Refund;
  payment: Payment;
}

type Finding = Pick<FollowUpReport, "invoiceId"> & { result: FollowUpReport["result"] | null };

/** The pause is checked again, because the read since the claim may have been slow. */
function lastCheck(services: Services, { refund, leaseUntil, whyNotWrite }: Claimed): WhyNotWrite {
  return async () => {
    if (whyNotWrite) return whyNotWrite;
    const isHeld = services.settings.sendsPaused || (await services.ledger.run(isPaused(refund.workspaceId)));
    return isHeld || services.now() + PROVIDER_TIMEOUT_MS > leaseUntil ? "later" : null;
  };
}

async function tryCancellation(services: Services, claimed: Claimed): Promise<Finding> {
  const { subscriptionId, cancelSubscription: when } = claimed.refund.submitted;
  if (!subscriptionId || !when) return { result: { outcome: "not_done", reason: "not_found" } };
  const provider = await openChecked(services, claimed.connection);
  const terms = { refundId: claimed.refund.id, subscriptionId, when };
  return { result: await cancelSubscription(provider, terms, lastCheck(services, claimed)) };
}

async function tryCreditNote(services: Services, claimed: Claimed): Promise<Finding> {
  const { refund, payment, followUp, connection } = claimed;
  const { id: refundId, providerRefundId, amountMinor } = refund;
  let { invoiceId } = followUp;
  if (invoiceId === undefined) {
    const { purchase } = await ensurePurchase(services, connection, payment);
    if (!purchase || purchase.isInvoiceUnknown) return { result: { outcome: "not_done", reason: "invoice_unknown" } };
    if (!purchase.invoice) return { result: { outcome: "no_invoice" } };
    invoiceId = purchase.invoice.id;
  }
  // A person can settle a refund as made without naming the provider's, and then there is nothing to link.
  if (providerRefundId === null) return { invoiceId, result: { outcome: "not_done", reason: "not_found" } };
  const note = {
    invoiceId,
    providerRefundId,
    amountMinor,
    refundId,
    emailsCustomer: connection.creditNotes === "emailed",
  };
  const provider = await openChecked(services, connection);
  return { invoiceId, result: await issueCreditNote(provider, note, lastCheck(services, claimed)) };
}

/** A key that may not do this can still refund, so the connection's health is left as it is. */
async function tryOnce(services: Services, claimed: Claimed): Promise<Finding> {
  const { type, tries } = claimed.followUp;
  try {
    return await (type === "credit_note" ? tryCreditNote : tryCancellation)(services, claimed);
  } catch (error) {
    if (!(error instanceof ProviderProblem)) throw error;
    if (!error.needsPerson) return { result: null };
    return { result: { outcome: "not_done", reason: tries === 1 ? "not_permitted" : "unconfirmed" } };
  }
}

export async function workOnFollowUp(services: Services, refundId: string): Promise<void> {
  const outcome = await tell(services, refundId, { type: "claim_follow_up" });
  if (!outcome?.followUpTry) return;
  const { refund, payment, followUpTry } = outcome;
  const { type, tries } = followUpTry.followUp;
  const { result, invoiceId } = await tryOnce(services, { ...followUpTry, refund, payment });
  if (!result) return;
  await tell(services, refundId, { type: "report_follow_up", followUpType: type, tries, result, invoiceId });
  if (type === "cancel_subscription" && result.outcome === "done") {
    // The payment must stop saying that the subscription renews. If this fails, its next read sees to that.
    await ensurePurchase(services, followUpTry.connection, { ...payment, purchaseCheckedAt: null }).catch(
      (error: unknown) => logFailure(services, "purchase.unread", error, { paymentId: payment.id }),
    );
  }
}

export async function sweepFollowUps(services: Services): Promise<void> {
  if (services.settings.sendsPaused) return;
  const due = await services.ledger.run(listDueFollowUps({ now: services.now() }));
  await enqueue(
    services.backgroundQueue,
    due.map((refund) => ({ type: "follow_up", ...refund }) as const),
    (index) => Math.floor(index / FOLLOW_UPS_PER_SECOND),
  );
}
