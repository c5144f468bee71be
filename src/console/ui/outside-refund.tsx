import type * as Wire from "../../platform/operations/wire.ts";
import { Badge, Row } from "./blocks.tsx";
import { StatusBadge, Time } from "./text.tsx";

export function OutsideRefundRow({ refund }: { refund: Wire.OutsideRefund }) {
  const { amountDisplay, status, createdAt, providerRefundId } = refund;
  return (
    <Row
      title={<Badge tone="warn">Directly at the provider</Badge>}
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
