/** Payments and refunds as items of a list. */
import type { Child } from "hono/jsx";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { balanceOf } from "../../core/payment/balance.ts";
import type { PaymentRecord } from "../../features/payments/queries/search.ts";
import type * as Wire from "../../platform/operations/wire.ts";
import { Badge, Row, Rows } from "../ui/blocks.tsx";
import { Customer, StatusBadge, Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

export function Who({ customer, otherwise }: { customer: Wire.Payment["customer"]; otherwise: string }) {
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

export function RefundRows({ refunds, children }: { refunds: Wire.Refund[]; children?: Child }) {
  return (
    <Rows>
      {refunds.map((refund) => (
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
      ))}
      {children}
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
