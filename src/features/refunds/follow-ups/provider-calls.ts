/** One try of a follow-up at the provider: read, write if that is still needed, and read again unless the answer is yes. */
import type { CancelTime, FollowUpReason } from "../../../core/refund/follow-ups.ts";
import type { FollowUpResult } from "../../../core/refund/machine/types.ts";
import type { NewCreditNote, ProviderSubscription, WriteResult } from "../../../providers/follow-ups.ts";
import type { Provider } from "../../../providers/provider.ts";

/** Asked just before the write. "later" leaves it to another try. */
export type WhyNotWrite = () => Promise<FollowUpReason | "later" | null>;

const NOT_OFFERED = { outcome: "refused", code: "not_accepted" } as const;

const notDone = (reason: FollowUpReason): FollowUpResult => ({ outcome: "not_done", reason });

/** `look` gives null while the write is still needed. So does this, if the try proved nothing. */
async function writeOnce(
  look: () => Promise<FollowUpResult | null>,
  write: () => Promise<WriteResult<Pick<FollowUpResult & { outcome: "done" }, "creditNote">>>,
  whyNotWrite: WhyNotWrite,
): Promise<FollowUpResult | null> {
  const found = await look();
  if (found) return found;
  const reason = await whyNotWrite();
  if (reason) return reason === "later" ? null : notDone(reason);

  const written = await write();
  if (written.outcome === "done") return written;
  if (written.outcome === "notRun") return null;
  // If this read fails, the write may still have taken effect, so its error must not end the follow-up.
  const after = await look().catch(() => undefined);
  if (after?.outcome === "done") return after;
  return written.outcome === "refused" && after !== undefined ? notDone(written.code) : null;
}

/** One that already ends before it would renew is left alone, so that its end is never postponed. */
function isCanceled({ status, renewsAt, endsAt }: ProviderSubscription, when: CancelTime): boolean {
  return status === "canceled" || (when === "at_period_end" && endsAt !== null && renewsAt === null);
}

export async function cancelSubscription(
  provider: Provider,
  { refundId, subscriptionId, when }: { refundId: string; subscriptionId: string; when: CancelTime },
  whyNotWrite: WhyNotWrite,
): Promise<FollowUpResult | null> {
  const look = async (): Promise<FollowUpResult | null> => {
    const subscription = await provider.readSubscription?.(subscriptionId);
    if (!subscription) return notDone("not_found");
    if (isCanceled(subscription, when)) return { outcome: "done" };
    return subscription.isManagedBySchedule ? notDone("managed_by_schedule") : null;
  };
  const write = async () =>
    (await provider.cancelSubscription?.(subscriptionId, when, `${refundId}:cancel`)) ?? NOT_OFFERED;
  return writeOnce(look, write, whyNotWrite);
}

export async function issueCreditNote(
  provider: Provider,
  note: NewCreditNote,
  whyNotWrite: WhyNotWrite,
): Promise<FollowUpResult | null> {
  const look = async (): Promise<FollowUpResult | null> => {
    const creditNote = await provider.findCreditNote?.(note.invoiceId, note.providerRefundId);
    return creditNote ? { outcome: "done", creditNote } : null;
  };
  return writeOnce(look, async () => (await provider.issueCreditNote?.(note)) ?? NOT_OFFERED, whyNotWrite);
}
