/** An owner reads a rule, edits it, and sees what it would have done before it is saved. */
import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();

describeWithBrowser("the Rules page", () => {
  const openTab = useTabs(gateway);

  it.each([
    ["phone", PHONE, "40"],
    ["desktop", DESK, "45"],
  ])("previews a rule, then states it in sentences, on a %s", async (_name, screen, amount) => {
    const limits = `${gateway.base}/limits`;
    await gateway.submit(limits, limits, { amount: "5000", currency: "usd", period: "week" });
    await gateway.waiting(2500);
    const tab = await openTab(screen);
    await tab.visit(`${gateway.base}/rules`);
    await tab.page.getByText("Edit the USD rule").click();
    const form = tab.page.locator('form[action$="/rules/usd"]');
    await form.getByLabel("Approve automatically up to").fill(amount);
    await form.locator(`[value="${gateway.sandbox.agentId}"]`).check();
    await form.getByLabel("Only the reasons ticked below").check();
    for (const reason of ["Damaged", "Not received"]) await form.getByLabel(reason).check();
    await tab.inspect("rule-form");
    await tab.press("Save USD rule");
    await tab.sees("It would have approved");
    await tab.inspect("rule-preview");
    const sentence = `A refund of up to $${amount}.00 is approved automatically`;
    expect((await gateway.open(`${gateway.base}/rules`)).text).not.toContain(sentence);
    await tab.press("Yes, save the rule");
    await tab.sees(sentence);
    await tab.sees("Its reason is “Damaged” or “Not received”.");
    await tab.inspect("rule-sentences");
  });
});
