import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway({ vars: { REQUIRE_PASSKEYS: "none" } });

describeWithBrowser("going live", () => {
  const openTab = useTabs(gateway);

  it.each([
    ["phone", PHONE],
    ["desk", DESK],
  ])("on a %s, an owner adds people and copies them to a live workspace", async (device, screen) => {
    const tab = await openTab(screen);
    await tab.visit(`${gateway.base}/connections`);
    await tab.page.getByText("Connect Stripe").click();
    await tab.inspect("connect-stripe");
    await tab.visit(`${gateway.base}/connections/${gateway.sandbox.stripeConnectionId}`);
    await tab.inspect("connection-page");
    await tab.visit(`${gateway.base}/members`);
    await tab.fill("E-mail address", `${device}1@sample.example, ${device}2@sample.example`);
    await tab.press("Add people");
    await tab.sees(`${device}2@sample.example`);
    await tab.inspect("people-added");

    await tab.visit("/admin/workspaces");
    await tab.follow(/^Copy /);
    await tab.fill("Name of the live workspace", `Live ${device}`);
    const members = `${gateway.base}/members`;
    await gateway.submit(members, members, { email: `late-${device}@sample.example`, role: "admin" });
    await tab.press("Create live workspace");
    await tab.sees("changed after you opened the page");
    await tab.sees(`late-${device}@sample.example: admin`);
    await tab.inspect("copy-workspace");
    await tab.press("Create live workspace");
    await tab.sees("No provider is connected.");
    await tab.inspect("live-setup");
    await tab.visit(new URL(tab.page.url()).pathname.replace("/setup", "/members"));
    expect(await tab.text()).toContain(`${device}1@sample.example`);
  });
});
