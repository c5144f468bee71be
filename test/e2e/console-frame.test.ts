/** What every console page gets from its frame, with the script and without. */
import { beforeAll, describe, expect, it } from "vitest";
import { formTokenFor } from "../../src/features/auth/forms.ts";
import { Settings } from "../../src/platform/settings.ts";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const VIEWER = "viewer@sample.example";
const FORM_SECRET = "f".repeat(32);
const NOTE = "Rang the customer, who sa";
const NO_SCRIPT = { ...PHONE, javaScriptEnabled: false };

const gateway = useGateway({ vars: { FORM_SECRET } });
const statusOf = async ({ id }) => (await gateway.get(`/v1/refunds/${id}`)).body.status;
const resume = () => gateway.submit(`${gateway.base}/resume`, `${gateway.base}/unpause`);

beforeAll(async () => {
  const members = `${gateway.base}/members`;
  expect((await gateway.submit(members, members, { email: VIEWER, role: "viewer" })).status).toBe(303);
});

it.each([
  ["BASE/refunds?status=failed&done=saved", "BASE/refunds?status=failed"],
  ["https://other.example/admin/x", "BASE"],
  ["//other.example/admin/x", "BASE"],
  ["/\\other.example/admin/x", "BASE"],
  ["/admin/../v1/refunds", "BASE"],
])("Pause pressed on %s returns to %s", async (from, to) => {
  const { base } = gateway;
  const { headers } = await gateway.submit(base, `${base}/pause`, { pageUrl: from.replace("BASE", base) });
  await resume();
  expect(headers.get("Location")).toBe(to.replace("BASE", base));
});

it("an action's address shows its form's page, to members only", async () => {
  const { refund } = await gateway.waiting();
  const address = `/admin/refunds/${refund.id}/reject`;
  expect((await gateway.open(address)).text).toContain("Awaiting approval");
  expect((await gateway.open(`${gateway.base}/rules/usd`)).text).toContain("Two approvers above");
  expect((await gateway.open(address, "stranger@sample.example")).status).toBe(404);
  expect((await gateway.open(`${address}ed`)).status).toBe(404);
});

it("a member who may not act is told who may, once", async () => {
  const { base } = gateway;
  const rules = await gateway.open(`${base}/rules`, VIEWER);
  expect(rules.text).toContain("Only an owner can change this.");
  expect(rules.text.match(/Ask owner@sample.example/g)).toHaveLength(1);
  expect((await gateway.open(`${base}/rules`)).text).not.toContain("Your role is");

  const formToken = formTokenFor(new Settings({ FORM_SECRET }), VIEWER);
  const refused = await gateway.post(`${base}/pause`, { formToken }, VIEWER);
  expect([refused.status, refused.text]).toEqual([
    403,
    expect.stringContaining("It needs the role of approver. Ask owner@"),
  ]);
});

it("a form that is out of date leads back to its page", async () => {
  const { base } = gateway;
  const stale = await gateway.post(`${base}/pause`, { formToken: "old", pageUrl: `${base}/rules` });
  expect(stale.html).toContain(`<a href="${base}/rules">Back to the page</a>`);
});

describeWithBrowser("the console's frame", () => {
  const openTab = useTabs(gateway);
  const noteOf = ({ page }) => page.locator("form[action$='/reject'] textarea[name=note]");

  async function review(options) {
    const { refund } = await gateway.waiting();
    const tab = await openTab(options);
    await tab.visit(`/admin/refunds/${refund.id}`);
    return { tab, refund };
  }

  async function typeNote(tab) {
    await tab.unfold("Reject…");
    await noteOf(tab).fill(NOTE);
  }

  const loaded = ({ page }, act) => Promise.all([page.waitForEvent("load"), act()]);

  it.each([
    ["with script", PHONE],
    ["without script", NO_SCRIPT],
  ])("Approve after the session has expired leads through sign-in to the same request, %s", async (_, options) => {
    const { tab, refund } = await review(options);
    if (options === PHONE) await typeNote(tab);
    const context = tab.page.context();
    await context.clearCookies();
    await tab.press("Approve $25.00");
    await tab.sees("Sign in from your terminal");
    expect(new URL(tab.page.url()).origin).not.toBe(gateway.sandbox.url);

    await context.request.get(gateway.sandbox.signInUrl("/admin"));
    await loaded(tab, () => tab.follow("go on where you were"));
    await tab.sees("what you pressed was not done");
    expect(await statusOf(refund)).toBe("awaiting_approval");
    if (options === PHONE) {
      expect(await noteOf(tab).inputValue()).toBe(NOTE);
      await tab.inspect("signed-in-again");
    }
    await tab.press("Approve $25.00");
    await gateway.until(refund.id, "succeeded");
  });

  it("a reload after a refusal sends nothing again, and keeps what was typed", async () => {
    const tab = await openTab(DESK);
    await tab.visit(`${gateway.base}/rules`);
    await tab.page.getByText("Edit the USD rule").click();
    await tab.fill("Two approvers above", "1.000");
    await loaded(tab, () => tab.page.keyboard.press("Enter"));
    await tab.sees("could be read two ways");
    const reloaded = await tab.page.reload();
    expect([reloaded.request().method(), reloaded.url()]).toEqual([
      "GET",
      `${gateway.sandbox.url}${gateway.base}/rules`,
    ]);
    expect(await tab.page.getByLabel("Two approvers above").first().inputValue()).toBe("1.000");
  });

  describe.each([
    ["a phone", PHONE],
    ["a desk", { ...DESK, viewport: { width: 1280, height: 500 } }],
  ])("on %s", (_, options) => {
    it("Check now and Pause keep the note and the place, and no other refund gets the note", async () => {
      const { tab, refund } = await review(options);
      const { page } = tab;
      await typeNote(tab);
      const check = page.getByRole("button", { name: "Check now" });
      await check.focus();
      const { y } = await check.boundingBox();
      expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);
      await loaded(tab, () => page.keyboard.press("Enter"));
      expect(await noteOf(tab).inputValue()).toBe(NOTE);
      expect(Math.abs((await check.boundingBox()).y - y)).toBeLessThan(2);
      expect(await page.locator(":focus").innerText()).toBe("Check now");

      await loaded(tab, () => tab.press("Pause"));
      await tab.sees("paused sending");
      await tab.inspect("paused-on-review");
      await resume();
      expect([page.url().split("?")[0], await noteOf(tab).inputValue()]).toEqual([refund.approvalUrl, NOTE]);

      await page.goto((await gateway.waiting()).refund.approvalUrl);
      expect(await noteOf(tab).inputValue()).toBe("");
      expect(await page.evaluate(() => sessionStorage.length + localStorage.length)).toBe(0);
    });
  });

  it("a page that follows a refund keeps what was unfolded, and waits for the answer to a question", async () => {
    const { refund } = await gateway.waiting();
    await gateway.submit(gateway.base, `${gateway.base}/pause`);
    await gateway.approve(refund.id);
    const tab = await openTab(PHONE);
    const { page } = tab;
    // Stands for a minute passing.
    await page.route(refund.approvalUrl, async (route) => {
      const response = await route.fetch();
      expect(response.headers().refresh).toContain(refund.id);
      await route.fulfill({ response, headers: { ...response.headers(), refresh: `2; url=${refund.approvalUrl}` } });
    });
    await page.goto(refund.approvalUrl);
    const fold = page.locator("details:not(.confirm)").first();
    await fold.locator("summary").press("Enter");
    await page.waitForEvent("load");
    expect(await fold.getAttribute("open")).toBe("");

    await page.getByText("Cancel request").press("Enter");
    await page.waitForFunction(() => document.getAnimations().length === 0);
    await expect(page.waitForEvent("load", { timeout: 3000 })).rejects.toThrow("Timeout");
    await loaded(tab, () => page.keyboard.press("Escape"));
    expect(await page.locator(".confirm[open]").count()).toBe(0);
    await page.close();
    await resume();
  });

  it.each([
    ["phone", PHONE],
    ["desk", DESK],
  ])("a question in a row takes no double tap, and closes by keyboard, on a %s", async (_, options) => {
    const { id, key } = await gateway.addAgent();
    const tab = await openTab(options);
    const { page } = tab;
    await tab.visit(`${gateway.base}/agents/${id}`);
    const revoke = page.locator("summary", { hasText: "Revoke" });
    const yes = page.getByRole("button", { name: "Yes, revoke it" });
    const tapsTaken = await revoke.evaluate((summary: HTMLElement) => {
      summary.click();
      return getComputedStyle(summary.parentElement.querySelector("button")).pointerEvents;
    });
    expect(tapsTaken).toBe("none");
    await tab.inspect("question-in-row");
    await page.getByRole("button", { name: "Never mind" }).press("Enter");
    expect([await yes.isVisible(), await page.locator(":focus").innerText()]).toEqual([false, "Revoke"]);
    expect((await gateway.get("/v1/whoami", key)).status).toBe(200);

    await page.keyboard.press("Enter");
    await page.keyboard.press("Tab");
    await loaded(tab, () => page.keyboard.press("Enter"));
    expect((await gateway.get("/v1/whoami", key)).status).toBe(401);
  });

  it("only our own form makes a page say Saved", async () => {
    const tab = await openTab(DESK);
    await tab.visit(`${gateway.base}/rules?done=rules/usd`);
    await tab.page.getByText("Edit the USD rule").click();
    expect(await tab.text()).not.toContain("was saved");
    await tab.press("Save USD rule");
    await tab.sees("The USD rule was saved.");
  });

  it("at 320 px, with usual and with doubled text, nothing overflows and no column is crushed", async () => {
    const { refund, payment } = await gateway.waiting();
    const { agent } = (await gateway.get("/v1/whoami")).body;
    const tab = await openTab({ ...PHONE, viewport: { width: 320, height: 700 } });

    const lists = "refunds payments overview limits rules agents members connections notices audit setup".split(" ");
    const details = [
      `payments/${payment.id}`,
      `customers/${payment.id}`,
      `agents/${agent.id}`,
      `connections/${gateway.sandbox.stripeConnectionId}`,
    ];
    const paths = [...lists, ...details].map((path) => `${gateway.base}/${path}`);
    const faults = [];
    for (const [index, path] of [
      gateway.base,
      `/admin/refunds/${refund.id}`,
      "/admin/workspaces",
      ...paths,
    ].entries()) {
      expect((await tab.visit(path)).status(), path).toBe(200);
      for (const size of [15, 30]) {
        faults.push(...(await tab.page.evaluate(measure, size)).map((fault) => `${path} at ${size} px: ${fault}`));
        if (process.env.SCREENSHOTS)
          await tab.page.screenshot({
            path: `${process.env.SCREENSHOTS}/320-text-${size}-${index}.png`,
            fullPage: true,
          });
      }
    }
    expect(faults, faults.join("\n")).toEqual([]);
  });
});

/** Runs in the page. A column is crushed if it breaks an ordinary word in two. */
function measure(textSize: number) {
  document.documentElement.style.fontSize = `${textSize}px`;
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode as Text;
    if (text.parentElement.closest("svg, pre, code, .spoken")) continue;
    for (const { 0: word, index } of text.data.matchAll(/(?<!\S)[\p{L}\d$.,]{2,10}(?!\S)/gu)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const lines = new Set([...range.getClientRects()].map(({ top }) => Math.round(top)));
      if (lines.size > 1) faults.push(`"${word}" is broken in .${text.parentElement.closest("[class]")?.className}`);
    }
  }
  return faults;
}
