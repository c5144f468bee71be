import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();

async function approved(amountMinor: number) {
  const made = await gateway.waiting(amountMinor);
  await gateway.approve(made.refund.id);
  return made;
}

describeWithBrowser("what needs a person", () => {
  const openTab = useTabs(gateway);

  it.each([
    ["phone", PHONE, "Send back for review and resume", "awaiting_approval", /were sent back for review/],
    ["desktop", DESK, "Resume and send", "succeeded", /Sending is on/],
  ])("is listed, and resumed by keyboard on a %s", async (_, device, choice, status, outcome) => {
    const { base, sandbox } = gateway;
    const failing = await gateway.waiting(1200);
    sandbox.stripe.scriptFaults(failing.payment.providerPaymentId, ["balance_insufficient"]);
    await gateway.approve(failing.refund.id);
    await gateway.until(failing.refund.id, "failed");
    await gateway.submit(base, `${base}/pause`);
    const first = await approved(2500);

    const tab = await openTab(device);
    await tab.visit(base);
    await tab.sees("The provider refused the refund");
    await tab.inspect("attention-card");
    await tab.follow("See all");
    await tab.inspect("attention-list");
    await tab.follow("Held by the pause (1)");
    await tab.sees("$25.00");

    await tab.visit(`${base}/resume`);
    await tab.sees("$25.00 in 1 refund");
    const second = await approved(1000);
    await tab.press("Resume and send");
    await tab.sees("The approved refunds changed");
    await tab.sees("$35.00 in 2 refunds");
    await tab.inspect("resume");
    const form = hiddenFields(await tab.page.locator(".tools").innerHTML(), `${base}/unpause`);

    await tab.page.getByRole("link", { name: "See the approved refunds" }).focus();
    for (let stops = status === "succeeded" ? 1 : 2; stops > 0; stops--) await tab.page.keyboard.press("Tab");
    expect(await tab.page.locator(":focus").innerText()).toBe(choice);
    await tab.page.keyboard.press("Enter");
    await tab.sees(outcome);
    for (const { refund } of [first, second]) await gateway.until(refund.id, status);
    await tab.page.reload();
    await tab.sees(outcome);
    await tab.inspect("resumed");

    const tooLate = { ...form, choice: status === "succeeded" ? "send_back" : "send" };
    expect((await gateway.post(`${base}/unpause`, tooLate)).text).toContain("Your choice changed nothing");
  });
});

it("a form that showed no figures resumes nothing", async () => {
  const { base } = gateway;
  await gateway.submit(base, `${base}/pause`);
  const { formToken } = hiddenFields((await gateway.open(`${base}/resume`)).html, `${base}/unpause`);
  expect((await gateway.post(`${base}/unpause`, { formToken })).text).toContain("sending is still paused");
});
