import { expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();

describeWithBrowser("in a browser", () => {
  const signIn = useTabs(gateway);

  it("an owner tests their e-mail, turns it off, and is warned that nobody would hear", async () => {
    const base = await gateway.addWorkspace();
    const tab = await signIn(PHONE);
    await tab.visit(`${base}/notices`);
    await tab.press("E-mail me a test");
    await tab.sees("accepted the test e-mail");
    expect(await tab.text()).not.toContain("Nobody would hear");
    await tab.inspect("own-email");
    const { text } = await gateway.open("/_sandbox/notices");
    for (const words of ["To: owner@sample.example", "This is a test from Refundgate."]) expect(text).toContain(words);

    await tab.press("Turn my e-mail off");
    await tab.sees("Nobody would hear");
    await tab.page.setViewportSize(DESK.viewport);
    await tab.visit(`${base}/setup`);
    await tab.sees("Nobody would hear");
    await tab.inspect("setup-nobody-would-hear");
  });
});
