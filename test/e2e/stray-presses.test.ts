/** A press that was aimed at the page before does nothing on the page that has just arrived. */
import { describe, expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();

describeWithBrowser("a page that has just arrived", () => {
  const openTab = useTabs(gateway);
  const statusOf = async ({ id }) => (await gateway.get(`/v1/refunds/${id}`)).body.status;
  const loaded = ({ page }, act) => Promise.all([page.waitForEvent("load"), act()]);
  const runCover = ({ page }) =>
    page.evaluate(() => {
      for (const animation of document.getAnimations()) animation.finish();
    });

  /** However slow this machine is, the next press comes 400 ms into the page. */
  const holdCover = ({ page }) =>
    page.evaluate(() => {
      const { body } = document;
      body.replaceWith(body); // Starts its animation again, if that has ended.
      const [cover] = document.getAnimations();
      cover.pause();
      cover.currentTime = 400;
    });

  describe.each([
    ["a finger", { ...PHONE, hasTouch: true }],
    ["a finger, without script", { ...PHONE, hasTouch: true, javaScriptEnabled: false }],
    ["a mouse", { ...DESK, hasTouch: false }],
  ])("under %s", (_, device) => {
    /** Presses where the button is, and says whether that sent anything. */
    async function strayPress(tab, name) {
      const { page } = tab;
      await holdCover(tab);
      const button = page.getByRole("button", { name }).first();
      await button.evaluate((element) => element.scrollIntoView({ block: "center" }));
      const { x, y } = await button.boundingBox();
      let wasSent = false;
      const listen = (request) => {
        wasSent ||= request.method() === "POST";
      };
      page.on("request", listen);
      await (device.hasTouch ? page.touchscreen.tap(x + 10, y + 10) : page.mouse.click(x + 10, y + 10));
      // Whatever the press sent has been sent by the time that another page has loaded.
      await page.reload();
      page.off("request", listen);
      await runCover(tab);
      return wasSent;
    }

    it("approves nothing after an inbox row, Approve all, Back, or a decision that leads to the next", async () => {
      const [first, second] = [(await gateway.waiting()).refund, (await gateway.waiting()).refund];
      const last = (await gateway.waiting()).refund;
      const tab = await openTab({ ...device, guardsArrival: true });
      const { page } = tab;
      await tab.visit(gateway.base);
      await runCover(tab);
      await loaded(tab, () => tab.press("Approve all…"));
      expect(await strayPress(tab, /^Approve \d+ requests/)).toBe(false);

      await tab.visit(gateway.base);
      await runCover(tab);
      await loaded(tab, () => page.locator(`a.row[href*="${first.id}"]`).click());
      expect(await strayPress(tab, "Approve $25.00")).toBe(false);
      await tab.visit(`${gateway.base}/limits`);
      await page.goBack();
      expect(await strayPress(tab, "Approve $25.00")).toBe(false);
      expect(await statusOf(first)).toBe("awaiting_approval");

      await loaded(tab, () => tab.press("Approve $25.00 and next"));
      expect(await strayPress(tab, "Approve $25.00")).toBe(false);
      await gateway.until(first.id, "succeeded");
      expect(await statusOf(second)).toBe("awaiting_approval");

      await tab.unfold("Reject…");
      await loaded(tab, () => tab.press("Reject and next"));
      expect(await strayPress(tab, "Approve $25.00")).toBe(false);
      expect(await statusOf(last)).toBe("awaiting_approval");
      await gateway.decide(last.id, "reject");
    });
  });

  it.each([true, false])("a held Enter does not save over a colleague's change (script: %s)", async (hasScript) => {
    const rules = `${gateway.base}/rules`;
    const theirs = hasScript ? "700" : "800";
    const tab = await openTab({ ...DESK, javaScriptEnabled: hasScript });
    const { page } = tab;
    await tab.visit(rules);
    await tab.page.getByText("Edit the USD rule").click();
    await tab.fill("Refuse above", "900");
    await gateway.submit(rules, `${rules}/usd`, { refuseAbove: theirs });
    await loaded(tab, () => page.keyboard.down("Enter"));
    await page.locator(".field-note:focus").waitFor();
    for (let repeats = 0; repeats < 3; repeats++) await page.keyboard.down("Enter");
    await page.reload();
    expect((await gateway.open(rules)).html).toContain(`value="${theirs}.00"`);
  });

  it("takes no Enter or Space at first, and no held key ever", async () => {
    const { refund } = await gateway.waiting();
    const tab = await openTab({ ...DESK, guardsArrival: true });
    const { page } = tab;
    await tab.visit(`/admin/refunds/${refund.id}`);
    const fold = page.locator("summary", { hasText: "Reject…" });
    const isOpen = () => fold.evaluate((summary) => summary.parentElement.hasAttribute("open"));
    for (const key of ["Enter", "Space"]) {
      await holdCover(tab);
      await fold.focus();
      await page.keyboard.down(key);
      await runCover(tab);
      await page.keyboard.down(key);
      await page.keyboard.up(key);
      expect(await isOpen(), key).toBe(false);
    }
    await page.keyboard.press("Enter");
    expect(await isOpen()).toBe(true);
  });

  it("is not covered again when it reloads itself", async () => {
    const { refund } = await gateway.waiting();
    await gateway.submit(gateway.base, `${gateway.base}/pause`);
    await gateway.approve(refund.id);
    const tab = await openTab({ ...DESK, guardsArrival: true });
    const covers = () => tab.page.locator(".just-arrived").count();
    await tab.visit(`/admin/refunds/${refund.id}`);
    expect(await covers()).toBe(1);
    expect((await gateway.open(`/admin/refunds/${refund.id}`)).html).not.toContain("just-arrived");
    await loaded(tab, () => tab.press("Check now"));
    expect(await covers()).toBe(1);
  });
});
