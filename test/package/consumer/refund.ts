/** A user's program: type-checked against the installed package. */
import { type Refund, Refundgate } from "refundgate";

export async function refundOnce(url: string, apiKey: string, approve: (id: string) => Promise<void>): Promise<Refund> {
  const client = new Refundgate({ url, apiKey });
  const [waiting] = (await client.listRefunds({ status: "awaiting_approval" })).data;
  if (!waiting) throw new Error("The sandbox has no sample request.");
  const { id } = await client.requestRefund({ paymentId: waiting.paymentId, amountMinor: 2000, requestKey: "package" });
  await approve(id);
  return client.waitForRefund(id, { timeoutMs: 30_000 });
}

// @ts-expect-error This would pass if the declarations had decayed to any.
export const amountAsText = (refund: Refund): string => refund.amountMinor;

export const linkOf = async (client: Refundgate, id: string): Promise<string> =>
  (await client.getRefund(id)).approvalUrl;

export const customersLink = async (client: Refundgate, id: string): Promise<string> =>
  // @ts-expect-error A call made for one customer gets no link.
  (await client.forCustomer("jane@sample.example").getRefund(id)).approvalUrl;
