import type { Refund } from "../../core/refund/refund.ts";
import { Time } from "./text.tsx";

export function AwaitsCustomer({ refund }: { refund: Pick<Refund, "atBank"> }) {
  const until = refund.atBank?.awaitsCustomer?.until;
  return (
    <>
      The provider has e-mailed the customer for their bank details. The refund fails unless they answer{" "}
      {until === undefined ? "in time. The provider gave no deadline" : ["by ", <Time at={until} />]}.
    </>
  );
}
