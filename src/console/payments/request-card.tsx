/** The form for a staff refund, or why there is none. */

import { andList } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { REASONS, takesFromPayment } from "../../core/refund/refund.ts";
import type { Band, StaffOutlook } from "../../core/refund/staff-outlook.ts";
import type * as Wire from "../../platform/operations/wire.ts";
import { CancelSubscriptionField } from "../refunds/follow-ups.tsx";
import { Banner, Card, Facts } from "../ui/blocks.tsx";
import { Form, Input, type Option, Select, Submit, TextArea } from "../ui/forms.tsx";
import { asWords } from "../ui/text.tsx";
import { type Rejected, useVisit } from "../visit.ts";

const REASON_OPTIONS: Option[] = [["", "None given"], ...REASONS.map((reason): Option => [reason, asWords(reason)])];
const MOST_NAMED = 4;

/** A refused form keeps its key, in case it did take effect. Only a key that is known to be spent is replaced. */
function keyFor(rejected: Rejected | undefined): string {
  const sent = rejected?.typed.requestKey;
  const isSpent = rejected?.refusal.code === "request_key_conflict" || rejected?.refusal.field === "requestKey";
  return typeof sent === "string" && !isSpent ? sent : `staff-${crypto.randomUUID()}`;
}

function whoApproves({ approvers, votesNeeded }: Band, me: string): string {
  const others = approvers.filter((email) => email !== me);
  const everyone = approvers.includes(me) ? ["you", ...others] : others;
  const unnamed = everyone.length - MOST_NAMED;
  const names = unnamed > 1 ? [...everyone.slice(0, MOST_NAMED), `${unnamed} others`] : everyone;
  const list = andList(names);
  if (everyone.length < votesNeeded)
    return `It needs ${votesNeeded}, and ${list ? `only ${list}` : "nobody"} can. An owner can add an approver.`;
  if (everyone.length === votesNeeded) return list.replace(/^you( |$)/, "You$1");
  return `${votesNeeded === 1 ? "One" : "Two"} of ${list}`;
}

function Approvals({ outlook: { bands, beyond }, currency }: { outlook: StaffOutlook; currency: string }) {
  const { email } = useVisit().actor;
  const rows = bands.map((band): [string, string] => [
    `Up to ${formatMoney(band.upToMinor, currency)}`,
    whoApproves(band, email) + (band.waitsForLimit ? " (only once enough of a limit is free)" : ""),
  ]);
  if (beyond.code !== "amount_exceeds_refundable") rows.push(["More", beyond.detail]);
  const hasVote = bands.some(({ approvers }) => approvers.includes(email));
  return (
    <div>
      <h3>Who must approve</h3>
      <Facts rows={rows} />
      <p class="hint">No money moves until it is approved.{!hasVote && " You have no vote on this request."}</p>
    </div>
  );
}

interface Props {
  payment: Wire.PaymentWithRefunds;
  /** Null for someone who may not request. */
  outlook: StaffOutlook | null;
  offersCancellation: boolean;
}

function RequestForm({ payment, outlook, offersCancellation }: Props & { outlook: StaffOutlook }) {
  const { base, params, rejected } = useVisit();
  const { currency, refundableMinor, amountDisplay } = payment;
  return (
    <Form action={`${base}/payments/${params.paymentId}`} hidden={{ requestKey: keyFor(rejected) }}>
      <div class="fields">
        <Input
          name="amount"
          label={`Amount in ${currency.toUpperCase()}`}
          hint={`${formatMoney(refundableMinor, currency)} of ${amountDisplay} is refundable.`}
          required
        />
        <Select name="reason" label="Reason" options={REASON_OPTIONS} />
      </div>
      {offersCancellation && <CancelSubscriptionField />}
      <TextArea name="note" label="Note" hint="Optional, up to 500 characters. Only staff see it." />
      <Input
        name="reference"
        label="Reference"
        hint="Optional: a ticket's id or URL, up to 200 characters. Agents and the customer can see it."
      />
      <Approvals outlook={outlook} currency={currency} />
      <Submit kind="primary">Request refund</Submit>
    </Form>
  );
}

export function RequestCard({ payment, outlook, offersCancellation }: Props) {
  const { rejected } = useVisit();
  const refusal = rejected?.refusal;
  const barredBy = outlook?.bands.length === 0 ? outlook.beyond : undefined;
  const whyNot = payment.notRefundableReason ?? barredBy?.detail;
  const inTheWay = refusal?.refundId ?? barredBy?.refundId;
  const isSecond = refusal?.code === "request_key_conflict" && !whyNot;
  // Going Back reloads the form with a new key, so it could be sent again by mistake. The latest refund is shown to
  // prevent that.
  const latest = payment.refunds.find(({ status }) => takesFromPayment(status));
  return (
    <Card title="Request a refund">
      {latest && outlook && !whyNot && !inTheWay && (
        <Banner tone="info">
          This payment already has <a href={refundPath(latest.id)}>a refund of {latest.amountDisplay}</a>. This form
          asks for another.
        </Banner>
      )}
      {whyNot && <Banner tone="warn">{whyNot}</Banner>}
      {inTheWay && (
        <p>
          <a href={refundPath(inTheWay)}>See the earlier refund</a>.
          {isSecond && " Sending this form now asks for a second, separate refund."}
        </p>
      )}
      {!whyNot && outlook && (
        <RequestForm payment={payment} outlook={outlook} offersCancellation={offersCancellation} />
      )}
      {!whyNot && !outlook && <p class="hint">An approver, an admin or an owner can request one here.</p>}
    </Card>
  );
}
