/** Asking and commenting on a refund's page. */
import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();

describeWithBrowser("in a browser", () => {
  const openTab = useTabs(gateway);

  it("a reviewer asks, is stopped by an answer that they have not read, comments and approves", async () => {
    const { id } = (await gateway.waiting(2500)).refund;
    const inbox = async () => (await gateway.open(gateway.base)).text;
    const tab = await openTab(PHONE);
    await tab.visit(`/admin/refunds/${id}`);
    await tab.page.getByText("Ask…").click();
    expect(await tab.text()).toContain("The customer may read it.");
    await tab.page.getByLabel("Question for the agent").fill("Is there a photo?");
    await tab.press("Send the question");
    expect(await tab.text()).toContain("Your question is recorded");
    expect(await inbox()).toContain("Waiting for an answer");

    await gateway.call("POST", `/v1/refunds/${id}/notes`, { note: "<b>It is on the ticket.</b>" });
    expect(await inbox()).toContain("Answered");
    await tab.press("Approve $25.00");
    expect(await tab.text()).toMatch(/added after you opened this page.*Unverified\s*<b>It is on the ticket/s);
    await tab.inspect("review-discussion");

    await tab.page.getByText("Add a comment").click();
    await tab.page.getByLabel("Comment for staff").fill("The photo shows the crack.");
    await tab.press("Save the comment");
    expect(await tab.text()).toContain("The photo shows the crack.");
    await tab.press("Approve $25.00");
    expect(await tab.text()).toContain("Your approval is recorded.");
  });
});
