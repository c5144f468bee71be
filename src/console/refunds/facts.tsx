/** What our own records say. The agent's words are kept apart. */

import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { refundableMinor } from "../../core/payment/balance.ts";
import type { Payment } from "../../core/payment/payment.ts";
import { lastReadAt } from "../../core/payment/payment.ts";
import { descriptionOf } from "../../core/payment/purchase-words.ts";
import { roomMinor } from "../../core/policy/limits.ts";
import { statusAt } from "../../core/refund/refund.ts";
import { rulingWords } from "../../core/refund/words.ts";
import { outsideRefundViews, presentedOf } from "../../features/payments/views.ts";
import type { Review } from "../../features/review/operations/review.ts";
import { providerKind } from "../../providers/registry.ts";
import { Card, Facts, More, Row, Rows } from "../ui/blocks.tsx";
import { dashboardRow, Reference } from "../ui/links.tsx";
import { OutsideRefundRow } from "../ui/outside-refund.tsx";
import { Customer, methodWords, receiptNumberOf, StatusBadge, Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

function Lookalikes({ payments }: { payments: Payment[] }) {
  const { base } = useVisit();
  const links = payments.map((payment, index) => [
    index > 0 && ", ",
    <a href={`${base}/payments/${payment.id}`}>
      <Customer payment={payment} />
    </a>,
  ]);
  return (
    <>
      {links}
      <small>This payment has no customer or order to tell it from those.</small>
    </>
  );
}

function Ids({ review }: { review: Review }) {
  const { refund, payment, policy } = review;
  const { connection, workspace } = policy;
  const receiptNumber = receiptNumberOf(payment, connection);
  const isChargeNamed = [payment.providerPaymentId, receiptNumber].includes(payment.chargeId);
  return (
    <More label="Ids and account">
      <Facts
        rows={[
          ["Payment", <code>{payment.providerPaymentId}</code>],
          ["Charge", !isChargeNamed && <code>{payment.chargeId}</code>],
          ["Receipt number", receiptNumber && <Untrusted text={receiptNumber} />],
          [
            "Account",
            <>
              {connection.name}
              <small>{`${connection.accountId} · ${workspace.mode} mode`}</small>
            </>,
          ],
          ["Refund id", <code>{refund.id}</code>],
          ["Provider's id", refund.providerRefundId && <code>{refund.providerRefundId}</code>],
          ["Request key", <Untrusted text={refund.requestKey} />],
        ]}
      />
    </More>
  );
}

export function PaymentFacts({ review }: { review: Review }) {
  const { refund, payment, siblings, policy, status, now } = review;
  const { connection } = policy;
  const { details } = payment;
  const description = descriptionOf(payment, policy.workspace.timeZone);
  const money = (amountMinor: number): string => formatMoney(amountMinor, refund.currency);
  const isOpen = status === "awaiting_approval";
  const roomLeft = Math.min(...policy.limits.map(roomMinor)) - refund.amountMinor;
  const refundable = money(refundableMinor(payment, isOpen ? siblings : [...siblings, refund], now));
  const ruleThen = rulingWords(refund.review.rule, refund.currency);
  const ruleNow = isOpen ? rulingWords(review.ruling, refund.currency) : ruleThen;
  return (
    <Card title="From our records">
      <Facts
        rows={[
          ["Customer", payment.customerName && <Untrusted text={payment.customerName} />],
          ["E-mail", payment.customerEmail && <Untrusted text={payment.customerEmail} />],
          ["Identity", refund.submitted.isVouchedFor && "Vouched for by your own code, which named this customer."],
          ["Order", payment.orderId && <Untrusted text={payment.orderId} />],
          ["Bought", description && <Untrusted text={description} />],
          ["Paid with", details?.method && <Untrusted text={methodWords(details.method)} />],
          ["Customer was charged", presentedOf(payment)?.amountDisplay],
          ["Same amount that day", review.lookalikes.length > 0 && <Lookalikes payments={review.lookalikes} />],
          [
            "Refundable",
            <>
              {isOpen ? `${refundable} before this refund` : refundable}
              <small>
                Read from {providerKind(connection.provider).label} <Time at={lastReadAt(payment)} />
              </small>
            </>,
          ],
          [
            "Transfer",
            refund.transferTerms && providerKind(connection.provider).marketplace?.describe(refund.transferTerms),
          ],
          ["Reference", refund.reference && <Reference text={refund.reference} />],
          dashboardRow(
            connection,
            payment.providerPaymentId,
            refund.providerRefundId ? "the payment and this refund" : "the payment",
          ),
          ["Rule", ruleNow],
          ["Rule when requested", ruleThen !== ruleNow && ruleThen],
          [
            "Limit",
            isOpen && roomLeft >= 0 && Number.isFinite(roomLeft) && `${money(roomLeft)} left after this refund`,
          ],
          ["Approved by", (isOpen ? review.votes : refund.review.votes).join(" and ")],
          ["Expires", isOpen && <Time at={refund.expiresAt} />],
          ["Bank's reference", refund.atBank?.reference && <Untrusted text={refund.atBank.reference} />],
          ["Reversal", refund.atBank?.isReversal && "The charge drops off the statement, and no credit appears."],
        ]}
      />
      <Ids review={review} />
    </Card>
  );
}

export function OtherRefunds({ review }: { review: Review }) {
  const { siblings, payment, refund, now } = review;
  const outside = outsideRefundViews({ payment, refunds: [...siblings, refund] });
  return (
    <Card title="Other refunds of this payment" hint={siblings.length + outside.length === 0 && "None on record."}>
      <Rows>
        {siblings.map((other) => (
          <Row
            href={refundPath(other.id)}
            title={formatMoney(other.amountMinor, refund.currency)}
            aside={<StatusBadge status={statusAt(other, now)} />}
            detail={<Time at={other.createdAt} />}
          />
        ))}
        {outside.map((made) => (
          <OutsideRefundRow refund={made} />
        ))}
      </Rows>
    </Card>
  );
}
