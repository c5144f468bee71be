/** Payments and refunds as items of a list. */
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { balanceOf, UNLISTED } from "../../core/payment/balance.ts";
import type { PaymentRecord } from "../../features/payments/queries/search.ts";
import { customerOf } from "../../features/payments/views.ts";
import type { BrowsedRefund } from "../../features/refunds/operations/lists.ts";
import type { DirectRefundRecord } from "../../features/refunds/queries/direct-refunds.ts";
import { connectionInScope } from "../../platform/operations/operation.ts";
import type * as Wire from "../../platform/operations/wire.ts";
import { providerKind } from "../../providers/registry.ts";
import { Badge, Row, Rows } from "../ui/blocks.tsx";
import { Customer, StatusBadge, Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

function Who({ customer, otherwise }: { customer: Wire.Payment["customer"]; otherwise: string }) {
  return <Untrusted text={customer.name ?? customer.email ?? otherwise} />;
}

function OrderAndTime({ orderId, at }: { orderId?: string | null; at: number }) {
  return (
    <>
      {orderId && [<Untrusted text={`Order ${orderId}`} />, " · "]}
      <Time at={at} />
    </>
  );
}

function RefundRow({ refund }: { refund: Wire.Refund }) {
  return (
    <Row
      href={refundPath(refund.id)}
      title={<Who customer={refund.customer} otherwise="No customer on record" />}
      aside={refund.amountDisplay}
      detail={[
        <OrderAndTime orderId={refund.orderId} at={Date.parse(refund.createdAt)} />,
        refund.byStaff && " · By staff",
        refund.replacedBy && " · Replaced by a smaller refund",
      ]}
      note={<StatusBadge status={refund.status} />}
    />
  );
}

/** It has no page of its own, so it leads to its payment's. */
function DirectRefundRow({ direct, payment }: DirectRefundRecord) {
  const { base, actor } = useVisit();
  const { label } = providerKind(connectionInScope(actor, payment.connectionId).provider);
  return (
    <Row
      href={`${base}/payments/${payment.id}`}
      title={[
        <Who customer={customerOf(payment)} otherwise="No customer on record" />,
        " ",
        <Badge tone="warn">Directly in {label}</Badge>,
      ]}
      aside={formatMoney(direct.amountMinor, direct.currency)}
      detail={[
        <OrderAndTime orderId={payment.orderId} at={direct.createdAt} />,
        direct.key.startsWith(UNLISTED) && " · Dated when it was noticed",
      ]}
      note={<StatusBadge status={direct.state} />}
    />
  );
}

export function RefundRows({ refunds }: { refunds: BrowsedRefund[] }) {
  return (
    <Rows>
      {refunds.map((each) => ("direct" in each ? <DirectRefundRow {...each} /> : <RefundRow refund={each} />))}
    </Rows>
  );
}

/** Nothing, if all of it is left or a dispute says why none is. */
function whatIsLeft({ payment, refunds }: PaymentRecord, now: number): string | undefined {
  const { remainingMinor } = balanceOf(payment, refunds, now);
  if (payment.obstacle === "disputed") return undefined;
  if (remainingMinor <= 0) return "Nothing left";
  if (payment.obstacle !== null) return "Not refundable";
  return remainingMinor < payment.amountMinor ? `${formatMoney(remainingMinor, payment.currency)} left` : undefined;
}

export function PaymentRow(record: PaymentRecord) {
  const { base, services } = useVisit();
  const { payment } = record;
  const left = whatIsLeft(record, services.now());
  return (
    <Row
      href={`${base}/payments/${payment.id}`}
      title={<Customer payment={payment} />}
      aside={formatMoney(payment.amountMinor, payment.currency)}
      detail={<OrderAndTime orderId={payment.orderId} at={payment.paidAt} />}
      note={[payment.disputed && <Badge tone="bad">Disputed</Badge>, left && [" ", <Badge tone="plain">{left}</Badge>]]}
    />
  );
}
