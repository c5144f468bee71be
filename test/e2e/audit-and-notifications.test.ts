import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const REASON = '<b id="injected">No such route</b>';
const handler = createServer((_, response) => response.writeHead(404).end(REASON)).listen(0, "127.0.0.1");
await once(handler, "listening");
afterAll(() => handler.close());

const gateway = useGateway({ forwardWebhooks: `http://127.0.0.1:${handler.address().port}/` });
const shop = { name: "Shop", url: "https://shop.example/hooks/sample-token", secretName: "NOTICE_WEBHOOK" };

it("two presses add one channel, and an old form does not undo a newer address", async () => {
  const base = await gateway.addWorkspace();
  const [page, add] = [`${base}/notices`, `${base}/targets/webhook`];
  const form = { ...hiddenFields((await gateway.open(page)).html, add), ...shop };
  const presses = await Promise.all([gateway.post(add, form), gateway.post(add, form)]);
  expect(presses.map(({ status }) => status)).toEqual([303, 303]);
  const { html } = await gateway.open(page);
  const edits = html.match(/(?<=action=")[^"]+\/ntg_\w+(?=")/g);
  expect(edits).toHaveLength(1);

  await gateway.submit(page, edits[0], { ...shop, url: "https://shop.example/moved" });
  const stale = await gateway.post(edits[0], { ...hiddenFields(html, edits[0]), ...shop, name: "Store" });
  expect(stale.text).toContain("to https://shop.example/moved since you opened the page");
  expect((await gateway.open(page)).text).toContain("Shop Signed webhook URL https://shop.example/moved");
});

describeWithBrowser("in a browser", () => {
  const signIn = useTabs(gateway);

  it("a failed test names its channel and the reason, and a second channel needs its own secret", async () => {
    const base = await gateway.addWorkspace({ name: "Third" });
    await gateway.submit(`${base}/notices`, `${base}/targets/webhook`, shop);
    const tab = await signIn(PHONE);
    await tab.visit(`${base}/notices`);
    await tab.press("Send test");
    await tab.sees(`The test to Shop was not delivered. It answered 404. It said: “${REASON}”`);
    await tab.inspect("notifications-failed-test");

    await tab.page.setViewportSize(DESK.viewport);
    for (const channel of ["#refunds", "#finance"]) {
      await tab.unfold("Tell reviewers in Slack");
      await tab.page
        .locator('form[action$="/slack"]')
        .getByLabel(/^Channel/)
        .fill(channel);
      await tab.press("Add Slack");
    }
    await tab.sees("NOTICE_SLACK holds the address of “#refunds”");
    expect(await tab.text()).toContain(REASON);
    await tab.inspect("notifications-same-channel");
  });

  it("finance filters the audit log, and downloads what it shows", async () => {
    const [approved, rejected] = [(await gateway.waiting(1234)).refund, (await gateway.waiting(567)).refund];
    await gateway.approve(approved.id);
    await gateway.decide(rejected.id, "reject");
    const tab = await signIn(DESK);
    await tab.visit(`${gateway.base}/audit`);
    await tab.sees("Approved a refund of $12.34");
    await tab.unfold("Filters");
    await tab.inspect("audit");

    await tab.page.setViewportSize(PHONE.viewport);
    await tab.page.getByRole("combobox", { name: "Kind" }).selectOption("Rejections");
    await tab.press("Filter");
    await tab.sees(/^1 entry$/);
    await tab.inspect("audit-filtered");
    const file = await gateway.open(await tab.page.getByRole("link", { name: /Download/ }).getAttribute("href"));
    expect(file.html.trim().split("\r\n").slice(1)).toEqual([expect.stringContaining(`5.67,USD,${rejected.id}`)]);

    await tab.visit(`${gateway.base}/audit?from=2027-02-01&to=2027-01-01`);
    await tab.sees(/is before/);
    expect(await tab.page.getByLabel("From").inputValue()).toBe("2027-02-01");
  });
});
