/** What the client returns: the wire's shapes, with `approvalUrl` typed by whom the client calls for. */
import type * as Wire from "../platform/operations/wire.ts";

/** A call made for one customer gets no approval link. */
export type Audience = "staff" | "customer";

type Linked<Shape, For extends Audience> = Omit<Shape, "approvalUrl"> &
  (For extends "staff" ? { approvalUrl: string } : { approvalUrl?: undefined });

export type Refund<For extends Audience = "staff"> = Linked<Wire.Refund, For>;
export type RequestedRefund<For extends Audience = "staff"> = Linked<Wire.RequestedRefund, For>;
export type RefundWithEvents<For extends Audience = "staff"> = Linked<Wire.RefundWithEvents, For>;
export type RefundList<For extends Audience = "staff"> = Omit<Wire.RefundList, "data"> & { data: Refund<For>[] };
export type PaymentWithRefunds<For extends Audience = "staff"> = Omit<Wire.PaymentWithRefunds, "refunds"> & {
  refunds: Refund<For>[];
};

/** How many were erased. */
export interface Erasure {
  payments: number;
  refunds: number;
}
