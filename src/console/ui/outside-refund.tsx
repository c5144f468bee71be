import type { Child } from "hono/jsx";
import type * as Wire from "../../platform/operations/wire.ts";
import { Badge, Row } from "./blocks.tsx";
import { StatusBadge, Time } from "./text.tsx";

export function OutsideRefundRow({
  refund,
  href,
  title,
}: {
  refund: Wire.OutsideRefund;
  href?: string;
  title?: Child;
}) {
  const { amountDisplay, status, createdAt, providerRefundId } = refund;
  return (
    <Row
      href={href}
      title={[title, " ", <Badge tone="warn">Outside Refundgate</Badge>]}
      aside={amountDisplay}
      detail={[
        providerRefundId,
        providerRefundId && createdAt && " · ",
        createdAt && <Time at={Date.parse(createdAt)} />,
      ]}
      note={status && <StatusBadge status={status} />}
    />
  );
}
