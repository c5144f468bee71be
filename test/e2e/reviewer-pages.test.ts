/** What a reviewer's pages tell their reader, and whether a finger can use them. */
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();
const pathOf = ({ id }) => `/admin/refunds/${id}`;
const textAt = async (path) => (await gateway.open(path)).text;

// The sandbox starts with a sample request, and the first tests need an empty inbox.
beforeAll(async () => {
  const { html } = await gateway.open(gateway.base);
  for (const id of new Set(html.match(/rf_\w+/g))) await gateway.decide(id, "reject");
});

async function pause() {
  const { base } = gateway;
  await gateway.submit(base, `${base}/pause`);
  onTestFinished(async () => void (await gateway.submit(`${base}/resume`, `${base}/unpause`)));
}

async function failLate(reason) {
  const { refund } = await gateway.waiting();
  await gateway.approve(refund.id);
  const { providerRefundId } = await gateway.until(refund.id, "succeeded");
  gateway.sandbox.stripe.setRefundStatus(providerRefundId, "failed", reason);
  await gateway.decide(refund.id, "check");
  await gateway.until(refund.id, "failed");
  return refund;
}

it.each([
  ["approve", "You approved $25.00"],
  ["reject", "You rejected $25.00"],
])("the last %s and next says in the inbox what happened", async (verb, words) => {
  const { refund } = await gateway.waiting(2500);
  const text = await textAt((await gateway.decide(refund.id, verb, { next: "1" })).headers.get("Location"));
  expect(text).toContain("Nothing waits for approval");
  expect(text).toContain(words);
});

it("a link cannot make the inbox claim a decision", async () => {
  const { refund } = await gateway.waiting();
  expect(await textAt(`${gateway.base}?previous=${refund.id}`)).not.toMatch(/You approved|Previous:/);
});

it.each([
  ["expired_or_canceled_card", /card has expired or was canceled\.\s*What to do: Contact the customer/],
  ["charge_for_pending_refund_disputed", /What to do: Answer the dispute at the provider\. Do not repay/],
])("a late failure for %s gives its reason in words, and the next step until it is seen", async (reason, words) => {
  const refund = await failLate(reason);
  expect(await textAt(pathOf(refund))).toMatch(words);
  await gateway.decide(refund.id, "acknowledge");
  const seen = await textAt(pathOf(refund));
  expect(seen).not.toContain("What to do");
  expect(seen).toMatch(/Stripe reports: failed\s*The (card has expired|customer disputed)/);
  expect(seen).not.toContain(reason);
});

it("a Clip refund goes by its receipt number, and Resume does not say that it may be sent again", async () => {
  const { clip, clipKey } = gateway.sandbox;
  const { transactionId, receiptNo } = clip.createPayment(clipKey, { amountMinor: 9000 });
  clip.scriptFaults(transactionId, ["error_500_before_commit"]);
  const { body: refund } = await gateway.request({ paymentId: transactionId, amountMinor: 900 });
  expect(await textAt(pathOf(refund))).toContain(`For Receipt ${receiptNo}`);
  await gateway.approve(refund.id);
  await gateway.until(refund.id, "outcome_unknown");
  await pause();
  const text = await textAt(`${gateway.base}/resume`);
  expect(text).toContain("No approved refund waits to go");
  expect(text).not.toContain("unknown outcome");
});

/** Runs in the page. A link inside a sentence is as tall as its line, which the guidelines allow. */
function smallTargets() {
  for (const fold of document.querySelectorAll("details")) {
    fold.removeAttribute("name");
    fold.open = true;
  }
  return [...document.querySelectorAll("a, button, summary, select, textarea, input")]
    .filter((control) => control.checkVisibility() && getComputedStyle(control).display !== "inline")
    .map((control) => (control.matches("[type=checkbox], [type=radio]") ? control.closest("label") : control))
    .filter((control) => {
      const { width, height } = control.getBoundingClientRect();
      return Math.min(width, height) < 44;
    })
    .map((control) => control.outerHTML.slice(0, 100));
}

describeWithBrowser("in a browser", () => {
  const openTab = useTabs(gateway);

  it("Approve cannot be pressed under a notice that the request cannot be approved", async () => {
    const { payment, refund } = await gateway.waiting(2500);
    gateway.sandbox.stripe.refundOutside(payment.providerPaymentId, 9000);
    await gateway.decide(refund.id, "check");
    const tab = await openTab(PHONE);
    await tab.visit(pathOf(refund));
    await tab.sees("It cannot be approved as it stands");
    await tab.inspect("blocked");
    expect(await tab.page.getByRole("button", { name: "Approve $25.00" }).isDisabled()).toBe(true);
  });

  it("every control on a phone is at least 44 px each way", async () => {
    const { payment, refund } = await gateway.waiting(2500, { note: "The customer wrote at length. ".repeat(5) });
    const failed = await failLate("lost_or_stolen_card");
    const lists = ["", "/attention", "/refunds", "/payments", "/rules", "/members"];
    const paths = [...lists, `/payments/${payment.id}`, `/customers/${payment.id}`].map((path) => gateway.base + path);
    const tab = await openTab(PHONE);
    for (const path of [pathOf(refund), pathOf(failed), ...paths]) {
      expect((await tab.visit(path)).status(), path).toBe(200);
      expect.soft(await tab.page.evaluate(smallTargets), path).toEqual([]);
    }
  });

  it("shows the items and a question at desktop width", async () => {
    const lines = [
      { description: "Mug", unitAmount: 2500, discount: 300, tax: 200 },
      { description: "Plate", unitAmount: 1000, quantity: 3 },
    ];
    const payment = await gateway.pay(5900, { checkout: {}, order: { lines, shipping: 500 } });
    const { body: refund } = await gateway.request({ paymentId: payment.id, amountMinor: 2400 });
    await gateway.decide(refund.id, "ask", { question: "Is there a photo?" });
    await gateway.call("POST", `/v1/refunds/${refund.id}/notes`, { note: "It is on the ticket." });
    const tab = await openTab(DESK);
    await tab.visit(pathOf(refund));
    await tab.inspect("items-and-question");
    expect(await tab.text()).toMatch(/Is there a photo\?.*What was bought\s+Mug\s+\$24\.00\s+3 × Plate\s+\$30\.00/s);
  });

  it("Resume lists what a restore set aside", async () => {
    const { refund } = await gateway.waiting(2500);
    await pause();
    const facts = { kind: "step", type: "approved", status: "approved", actor: "owner@sample.example", foundAt: 1 };
    await gateway.sandbox.db
      .prepare("insert into set_aside_entries (workspace_id, id, refund_id, at, facts) values (?, '1', ?, ?, ?)")
      .bind(gateway.base.split("/").at(-1), refund.id, Date.now(), JSON.stringify(facts))
      .run();
    const tab = await openTab(PHONE);
    await tab.visit(`${gateway.base}/resume`);
    await tab.inspect("set-aside");
    expect(await tab.text()).toContain("A refund of $25.00 was marked “Approved”, by owner@sample.example.");
  });
});
