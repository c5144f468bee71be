/** A user's program on a generated client. schema.d.ts is written beside it from the sandbox's /openapi.json. */
import createClient from "openapi-fetch";
import type { components, paths, webhooks } from "./schema.js";

type Schemas = components["schemas"];
type Notification = webhooks["notice"]["post"]["requestBody"]["content"]["application/json"];

function dataOf<Data>({ data, error }: { data?: Data; error?: Schemas["Problem"] }): Data {
  if (data === undefined) throw new Error(error?.code);
  return data;
}

export async function refundOrder(
  baseUrl: string,
  key: string,
  customer: string,
  approve: (id: string) => Promise<void>,
): Promise<Schemas["Refund"]> {
  const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
  const header = { "Refundgate-Customer": customer };
  const found = dataOf(await client.GET("/v1/payments", { params: { header, query: { query: "55432" } } }));
  const paymentId = found.data[0]?.id ?? "none";
  const body: Schemas["RequestRefundInput"] = {
    paymentId,
    amountMinor: 2500,
    currency: "USD",
    requestKey: "generated",
  };
  let refund: Schemas["Refund"] = dataOf(await client.POST("/v1/refunds", { params: { header }, body }));
  await approve(refund.id);
  const params = { header, path: { id: refund.id }, query: { wait: 5 } };
  const underWay: Schemas["RefundStatus"][] = ["awaiting_approval", "approved", "submitting"];
  while (underWay.includes(refund.status)) refund = dataOf(await client.GET("/v1/refunds/{id}", { params }));
  return refund;
}

export const amountOf = (notification: Notification): number =>
  notification.type === "test" ? 0 : notification.data.amountMinor;

// @ts-expect-error This would pass if the types had decayed to any.
export const amountAsText = (payment: Schemas["Payment"]): string => payment.amountMinor;
