import { expect, it } from "vitest";
import { hiddenFields, useGateway } from "../support/gateway.ts";

const gateway = useGateway();

it("an owner previews and erases a customer, pressing twice, and the export keeps its amounts", async () => {
  const payment = await gateway.pay(4000, { name: "Zyxa Park (sample)", email: "zyx@sample.example" });
  const { body: refund } = await gateway.request({ paymentId: payment.id, amountMinor: 1234, requestKey: "zyx-1" });
  const path = `${gateway.base}/customers/${payment.id}/erase`;
  expect((await gateway.open(path)).text).toContain("A refund is still open");
  await gateway.approve(refund.id);
  await gateway.until(refund.id, "succeeded");

  const preview = await gateway.open(path);
  expect(preview.text).toMatch(/zyx@sample.example Payments 1 Refunds 1/);
  const fields = hiddenFields(preview.html, path);
  const presses = await Promise.all([gateway.post(path, fields), gateway.post(path, fields)]);
  expect(presses.map(({ status }) => status)).toEqual([303, 303]);
  expect((await gateway.open(path)).text).toContain("were erased on");
  expect((await gateway.open(`${gateway.base}/audit`)).text.match(/Erased a customer/g)).toHaveLength(1);

  const { html: csv } = await gateway.open(`${gateway.base}/export.csv`);
  expect(csv.split("\n").find((line) => line.includes(refund.id))).toContain("12.34");
  expect(csv + (await gateway.open(`/admin/refunds/${refund.id}`)).html).not.toMatch(/zyx/i);
});

it("the preview leads to the payments under the customer's other e-mail address", async () => {
  const payment = await gateway.pay(4000, { email: "home@sample.example" });
  await gateway.pay(4000, { email: "home@sample.example", customer: { email: "work@sample.example" } });
  const guest = await gateway.pay(500, { email: "work@sample.example" });
  const { text, html } = await gateway.open(`${gateway.base}/customers/${payment.id}/erase`);
  expect(text).toMatch(/work@sample.example ?: 1 other payment will stay/);
  expect(html).toContain(`/customers/${guest.id}/erase`);
});
