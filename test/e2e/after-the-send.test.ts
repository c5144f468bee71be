import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();

describeWithBrowser("news after the send", () => {
  const openTab = useTabs(gateway);

  it("shows the customer's deadline, and then a dispute until it is seen", async () => {
    const { base, sandbox } = gateway;
    const { payment, refund } = await gateway.waiting();
    sandbox.stripe.scriptFaults(payment.providerPaymentId, ["requires_action"]);
    await gateway.approve(refund.id);
    await gateway.until(refund.id, "pending");
    const tab = await openTab(PHONE);
    await tab.visit(`${base}/attention?trouble=customer`);
    await tab.inspect("awaits-customer-list");
    await tab.follow(/unless they answer by/);
    await tab.sees("Check now");
    await tab.sees(/unless they answer by/);

    sandbox.stripe.dispute(payment.providerPaymentId);
    const list = async () => (await gateway.open(`${base}/attention`)).text;
    await expect.poll(list, { timeout: 15_000 }).toContain("Disputed after a refund (1)");
    await tab.page.reload();
    await tab.sees("the money could be taken twice");
    await tab.inspect("disputed-after-refund");
    await tab.press("Mark as seen");
    await tab.sees("The warning is marked as seen.");
    expect(await list()).not.toContain("Disputed after a refund");
  });

  it("says when Clip was last checked", async () => {
    const path = `${gateway.base}/overview`;
    await gateway.sandbox.tickCron();
    await expect.poll(async () => (await gateway.open(path)).text, { timeout: 20_000 }).toContain("last looked for on");
    const tab = await openTab(DESK);
    await tab.visit(path);
    await tab.inspect("overview-freshness");
  });
});
