/** Payments and refunds as items of a list. */
import type { Child } from "hono/jsx";
import { formatMoney } from "../../core/money.ts";
import { refundPath } from "../../core/paths.ts";
import type * as Wire from "../../operations/wire.ts";
import { Badge, Row, Rows } from "../ui/blocks.tsx";
import { StatusBadge, Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

export function Who({ customer, otherwise }: { customer: Wire.Payment["customer"]; otherwise: string }) {
  return <Untrusted text={customer.name ?? customer.email ?? otherwise} />;
}

function OrderAndTime({ orderId, at }: { orderId?: string; at: string }) {
  return (
    <>
      {orderId && [<Untrusted text={`Order ${orderId}`} />, " · "]}
      <Time at={Date.parse(at)} />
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
            <OrderAndTime orderId={refund.orderId} at={refund.createdAt} />,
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

export function PaymentRow({ payment }: { payment: Wire.Payment }) {
  const { refundableMinor, amountMinor, currency } = payment;
  const left = refundableMinor === 0 ? "Nothing left" : `${formatMoney(refundableMinor, currency)} left`;
  return (
    <Row
      href={`${useVisit().base}/payments/${payment.id}`}
      title={<Who customer={payment.customer} otherwise={payment.providerPaymentId} />}
      aside={payment.amountDisplay}
      detail={<OrderAndTime orderId={payment.orderId} at={payment.paidAt} />}
      note={refundableMinor < amountMinor && <Badge tone="plain">{left}</Badge>}
    />
  );
}
