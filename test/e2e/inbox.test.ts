/** The inbox and bulk approval and rejection, in a real browser. */
import { beforeAll, describe, expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const MARKUP = `<img src=x id=injected>"'</q>`;

describeWithBrowser("the inbox", () => {
  const gateway = useGateway();
  const openTab = useTabs(gateway);
  beforeAll(() => gateway.decide(gateway.sandbox.sampleRefundId, "reject"));

  async function ask(amountMinor, fields, payment?) {
    payment ??= await gateway.pay(8000, { name: `Customer ${amountMinor} (sample)` });
    const { body, status } = await gateway.request({ paymentId: payment.id, amountMinor, ...fields });
    expect(status, JSON.stringify(body)).toBe(201);
    return { id: body.id, payment };
  }

  describe.each([
    ["a phone", PHONE],
    ["a desk", DESK],
  ])("on %s", (_, screen) => {
    it("filters, approves all that match, and rejects a selection by keyboard", async () => {
      const event = { reference: "EVENT-7", reason: "order_canceled", note: `The concert was called off. ${MARKUP}` };
      const plain = [await ask(7100, event), await ask(7200, event)];
      const twice = await ask(3000, event);
      const other = await ask(2000, { reason: "damaged", note: "The mug came in pieces. ".repeat(15) }, twice.payment);

      const tab = await openTab(screen);
      const { page } = tab;
      await tab.visit(gateway.base);
      await tab.sees("$193.00 4 requests");
      expect(await tab.text()).toMatch(/\$71\.00 of \$80\.00\s+Order canceled · .?The concert/);
      await tab.inspect("inbox-work");

      await tab.unfold("Filters");
      await tab.fill("Reference contains", "event-7");
      await page.getByLabel("I can decide").check();
      await tab.press("Filter");
      await tab.sees("$173.00 3 requests");
      await tab.press("Approve selected…");
      await tab.sees("Select at least one request first.");
      await tab.inspect("inbox-filtered");

      await tab.press("Approve all…");
      await tab.sees("It needs a closer look, so it must be decided on its own page.");
      await tab.sees("To approve: 2 requests, for $143.00");
      await tab.inspect("bulk-confirm");
      await page.getByRole("button", { name: "Approve 2 requests" }).dblclick();
      await tab.sees("Finished: 2 approved, 1 left out.");
      await tab.sees("$143.00 paid");
      await tab.inspect("bulk-report");
      expect([...plain, twice].map(({ payment }) => gateway.paidOut(payment))).toEqual([[7100], [7200], []]);

      await tab.follow("Back to the inbox");
      await page
        .getByRole("checkbox", { name: /^Select/ })
        .first()
        .focus();
      for (const key of ["Space", "Tab", "Tab", "Space"]) await page.keyboard.press(key);
      await tab.inspect("inbox-selected");
      for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
      await tab.sees("To reject: 2 requests, for $50.00");
      await tab.inspect("bulk-reject");
      await page.getByLabel("Message for the customer").focus();
      await page.keyboard.type("Please ask once");
      for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
      await tab.sees("Finished: 2 rejected.");
      expect(JSON.stringify(await gateway.until(other.id, "rejected"))).toContain("Please ask once");

      await tab.visit(gateway.base);
      await tab.sees("Nothing waits for approval");
      await tab.follow("All bulk approvals and rejections");
      await tab.inspect("bulk-list");
      await tab.follow(/^Bulk rejection/);
      await tab.sees("Finished: 2 rejected.");
    });
  });

  it("leads back to a run that is under way, and follows it to its end without script", async () => {
    await ask(1500, {});
    const tab = await openTab({ viewport: { width: 320, height: 700 } });
    await tab.page.getByRole("checkbox", { name: /^Select/ }).check();
    await tab.press("Approve selected…");
    await tab.sees("To approve: 1");
    const path = new URL(tab.page.url()).pathname;
    const change = (set) => gateway.sandbox.db.prepare(`update bulks set ${set} where finished_at is null`).run();
    // As a consumer that died would leave it: confirmed, and under a lease.
    await change("confirmed_at = created_at, discard_at = null, due_at = 9e15");
    await tab.visit(gateway.base);
    await tab.sees("Under way");
    await tab.inspect("inbox-running");
    await tab.visit(`${path}?still=1`);
    await tab.sees("0 of 1 processed");
    await tab.inspect("bulk-running");
    await tab.follow("Update this page");
    await change("due_at = 0");
    await tab.sees("Finished: 1 approved.");
  });

  it("keeps ticks between pages, says how many fit the limits, and reports a failure first", async () => {
    const asked = [];
    for (let made = 0; made < 26; made++) asked.push(await ask(6000 + made, {}));
    const tab = await openTab(PHONE);
    const boxes = tab.page.getByRole("checkbox", { name: /^Select/ });
    const ticked = tab.page.locator("[name=ids]:checked");
    const turn = async (name) => {
      await tab.follow(name);
      await tab.page.waitForLoadState();
    };
    await boxes.nth(5).check();
    await turn("Next");
    await tab.press("Clear selection");
    await boxes.first().check();
    await turn("Previous");
    expect(await ticked.count()).toBe(0);
    for (const index of [0, 1]) await boxes.nth(index).check();
    await turn("Next");
    expect(await ticked.count()).toBe(1);
    await tab.inspect("inbox-ticks");

    const sql = (text) => gateway.sandbox.db.prepare(text).run();
    await sql(`update limits set amount_minor = 13000 + (select sum(spent_minor + held_minor) from usage
      where currency = 'usd' and day not like '2%') where currency = 'usd'`);
    await tab.press("Approve selected…");
    await tab.sees("What is left of the limits covers 2 requests ($120.01)");
    await tab.sees("Over a limit: 1 request, for $60.25");
    await tab.inspect("bulk-limits");
    await tab.press("Approve 2 requests");
    await tab.sees("$120.01 paid");
    await sql(`update refunds set status = 'failed' where id = '${asked[0].id}'`);
    await tab.page.reload();
    expect(await tab.text()).toMatch(/\$60\.01 paid.*Failed: 1 refund, for \$60\.00.*Finished/s);
    await tab.inspect("bulk-failed");

    await turn("Back to the inbox");
    expect(await tab.page.locator("[name=ids]:checked, [name=ids][type=hidden]").count()).toBe(0);
    await tab.unfold("Filters");
    await tab.fill("Customer", "customer 6007");
    await tab.press("Filter");
    await tab.sees("$60.07 1 request");
  });
});
