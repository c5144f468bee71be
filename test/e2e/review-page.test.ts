/** A refund's page as a reviewer uses it. */
import { beforeAll, expect, it } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const [OWNER, SECOND, JUNIOR, VIEWER] = ["owner", "second", "junior", "viewer"].map((name) => `${name}@sample.example`);
const gateway = useGateway();
const pathOf = ({ id }) => `/admin/refunds/${id}`;
const textAt = async (path, email?) => (await gateway.open(path, email)).text;
const landing = (answer) => {
  expect(answer.status, answer.text).toBe(303);
  return answer.headers.get("Location");
};
const save = async (section, fields, action = section) =>
  landing(await gateway.submit(`${gateway.base}/${section}`, `${gateway.base}/${action}`, fields));

let orders = 20_000;
async function ask(amountMinor, more = {}) {
  const payment = await gateway.pay(30_000, {
    name: "Jane Doe (sample)",
    email: `jane${++orders}@sample.example`,
    description: "Stoneware mugs, set of four",
    metadata: { order_id: String(orders) },
  });
  const fields = { paymentId: payment.id, amountMinor, reason: "damaged", note: "Two mugs arrived broken.", ...more };
  return { payment, refund: (await gateway.request(fields)).body };
}

async function refundOutside({ payment, refund }) {
  gateway.sandbox.stripe.refundOutside(payment.chargeId, 500);
  landing(await gateway.decide(refund.id, "check"));
}

beforeAll(async () => {
  await save("members", { email: SECOND, role: "approver" });
  await save("members", { email: JUNIOR, role: "approver", "ceilings.usd": "10" });
  await save("members", { email: VIEWER, role: "viewer" });
  await save("rules", { twoApproversAbove: "100" }, "rules/usd");
});

describeWithBrowser("in a browser", () => {
  const openTab = useTabs(gateway);

  it("a phone's first screen has the decision, even with two concerns and a long note", async () => {
    const tab = await openTab(PHONE);
    const before = await ask(100);
    const asked = await ask(8000, { note: "The customer wrote at length.\n".repeat(16) });
    gateway.sandbox.stripe.dispute(asked.payment.chargeId, { refundable: true });
    await refundOutside(asked);
    await gateway.approve(before.refund.id);
    await tab.visit(`${pathOf(asked.refund)}?next=1&previous=${before.refund.id}`);
    await tab.inspect("review-concerns");
    const texts = [
      "Refund of $80.00",
      "Jane Doe",
      "Stoneware mugs",
      "Damaged",
      "wrote at length",
      "You approved $1.00",
    ];
    const concerns = ["refunded directly in Stripe", "has a dispute"];
    for (const text of [...texts, ...concerns, "Approve $80.00", "Reject…", "Refund less…", "Skip"]) {
      const { y, height } = await tab.page.locator("main").getByText(text).first().boundingBox();
      expect(y + height, text).toBeLessThanOrEqual(700);
    }
    expect(await tab.text()).not.toMatch(/rf_|ch_|pi_|acct_/);
    await tab.page.evaluate(() => document.getAnimations()[0]?.finish());
    await tab.unfold("Ids and account");
    expect(await tab.text()).toContain(asked.refund.id);
  });

  it.each([PHONE, DESK])("refunds less by keyboard at $viewport.width px", async (screen) => {
    const tab = await openTab(screen);
    const { keyboard } = tab.page;
    const { payment, refund } = await ask(8000);
    await tab.visit(pathOf(refund));
    await tab.inspect("review-plain");
    const focused = () => tab.page.evaluate(() => document.activeElement.textContent);
    for (let presses = 0; presses < 20 && (await focused()) !== "Refund less…"; presses++) await keyboard.press("Tab");
    await keyboard.press("Enter");
    for (const text of ["3.000", "One mug of the two."]) {
      await keyboard.press("Tab");
      await keyboard.type(text);
    }
    await tab.page.getByLabel("Smaller amount").press("Enter");
    await tab.sees("could be read two ways");
    await tab.inspect("less-refused");
    await tab.fill("Smaller amount", "$30");
    await keyboard.press("Enter");

    await tab.page.locator(".standing").getByText("Succeeded").waitFor();
    await tab.sees("Refund of $30.00");
    await tab.inspect("smaller");
    await tab.follow("a request for $80.00");
    await tab.sees("Message for the customer: One mug of the two.");
    await tab.inspect("replaced");
    expect(await tab.text()).toMatch(/replaced by a smaller refund of \$30.00. Succeeded/);
    expect(await tab.text()).not.toMatch(/no money/i);
    expect(gateway.paidOut(payment)).toEqual([3000]);
  });

  it("takes a note of 499 characters with line breaks", async () => {
    const tab = await openTab(PHONE);
    const { refund } = await ask(2100);
    const message = `${"A line.\n".repeat(62)}End`;
    await tab.visit(pathOf(refund));
    await tab.unfold("Reject");
    await tab.fill("Message for the customer", message);
    await tab.inspect("rejecting");
    await tab.press("Reject");
    await tab.sees("The agent will see your message.");
    expect((await gateway.until(refund.id, "rejected")).decisionNote).toBe(message);
  });

  it("says that a vote lapsed, and who can give each", async () => {
    const asked = await ask(15_000);
    await gateway.approve(asked.refund.id);
    expect(await textAt(pathOf(asked.refund), SECOND)).toContain(
      `${OWNER} gave the first of two approvals. The second`,
    );
    await refundOutside(asked);
    expect(await textAt(`${pathOf(asked.refund)}?acted=1`)).not.toContain("Your approval is recorded");

    const tab = await openTab(PHONE, SECOND);
    await tab.visit(pathOf(asked.refund));
    await tab.sees(/Each can come from (you or owner@\S+|owner@\S+ or you)\./);
    await tab.inspect("lapsed");
    await tab.press("Approve $150.00");
    await tab.sees(`You have approved. It needs a second person. The second can come from ${OWNER}.`);
    await tab.sees(`The approval by ${OWNER} lapsed, because the facts changed`);
  });

  it("labels Clip's receipt number beside the steps", async () => {
    const { clip, clipKey } = gateway.sandbox;
    const { transactionId, receiptNo } = clip.createPayment(clipKey, { amountMinor: 9000 });
    clip.scriptFaults(transactionId, ["error_500_before_commit"]);
    const { body: refund } = await gateway.request({ paymentId: transactionId, amountMinor: 900 });
    await gateway.approve(refund.id);
    await gateway.until(refund.id, "outcome_unknown");
    const tab = await openTab(PHONE, SECOND);
    await tab.visit(pathOf(refund));
    const steps = await tab.page.locator(".card", { hasText: "Find out from Clip" }).innerText();
    expect(steps).toMatch(new RegExp(`Receipt number\\s+${receiptNo}[^]*${OWNER} can record`));
  });
});

it("Approve sent twice gives the same page, which keeps following the refund", async () => {
  const { payment, refund } = await ask(2200);
  const action = `${pathOf(refund)}/approve`;
  const form = hiddenFields((await gateway.open(pathOf(refund))).html, action);
  await gateway.submit(gateway.base, `${gateway.base}/pause`);
  const [once, twice] = [landing(await gateway.post(action, form)), landing(await gateway.post(action, form))];
  expect(twice).toBe(once);
  const page = await gateway.open(twice);
  expect(page.text).toContain("Your approval is recorded.");
  expect(page.headers.get("Refresh")).toContain(pathOf(refund));

  // Still paused.
  gateway.sandbox.stripe.dispute(payment.chargeId, { refundable: true });
  const checked = landing(await gateway.decide(refund.id, "check"));
  expect(await textAt(checked)).toContain("Checked with Stripe");
  expect(await textAt(checked, SECOND)).not.toContain("Checked with");
  expect(gateway.paidOut(payment)).toEqual([]);
  await gateway.decide(refund.id, "cancel");
  await gateway.sandbox.db.prepare("update workspaces set paused_by = null").run();
});

it("Check now says so when it could not read", async () => {
  const { refund } = await ask(2300);
  gateway.sandbox.stripe.failNextReads(100, 500);
  const answer = await gateway.decide(refund.id, "check");
  gateway.sandbox.stripe.failNextReads(0, 500);
  expect(answer.text).toContain("Try again shortly");
  expect(answer.text).not.toContain("Checked with");
});

it("a link cannot claim what did not happen", async () => {
  const [{ refund }, other] = [await ask(2400), await ask(2400)];
  for (const query of ["acted=1", `checked=${Date.now()}.0`, `previous=${other.refund.id}`, "done=approved"])
    expect((await gateway.open(`${pathOf(refund)}?${query}`)).html, query).not.toContain('class="banner');
});

it("a refund that fails at its first send has no green banner", async () => {
  const { payment, refund } = await ask(2500);
  gateway.sandbox.stripe.scriptFaults(payment.chargeId, ["refused_no_code"]);
  const path = landing(await gateway.decide(refund.id, "approve"));
  await gateway.until(refund.id, "failed");
  const { html, text } = await gateway.open(path);
  expect(text).toContain("This refund paid nothing");
  expect(html).not.toContain("banner good");
  expect(await textAt(path, SECOND)).toMatch(/Only an admin or an owner can use .*Mark as seen.*Ask owner@/);
});

it("a staff refund says who asked, and tells its maker why they have no vote", async () => {
  const page = `${gateway.base}/payments/${(await gateway.pay()).id}`;
  const path = landing(await gateway.submit(page, page, { amount: "12", note: "Promised by phone." }, SECOND));
  const text = await textAt(path, SECOND);
  expect(text).toContain(`You asked for this refund, so you have no vote on it. It can be approved by ${OWNER}.`);
  expect(text).toContain("Cancel request");
  expect(text).not.toMatch(/Approve \$|Refund less|agent's note/);
  expect(await textAt(path)).toContain(`From ${SECOND} (staff) Note from ${SECOND}`);
});

it("a single space is no note", async () => {
  const { refund } = await ask(2600, { note: " " });
  const text = await textAt(landing(await gateway.decide(refund.id, "reject", { message: " ", note: "\r\n" })));
  expect(text).toContain("The request is rejected.");
  expect(text).not.toMatch(/will see|Staff note|agent's note/);
});

it.each([
  ["", "Smaller amount in USD must be a number, such as 25.00"],
  ["0", "Smaller amount in USD must be above zero"],
  ["27", "less than $27.00"],
  ["€5", "another currency, and nothing is converted. Enter it in USD."],
])("refunding %j is refused, and the request stays open", async (amount, words) => {
  const { refund } = await ask(2700);
  const { text } = await gateway.decide(refund.id, "less", { amount, note: "Kept as typed" });
  for (const shown of [words, "Kept as typed", "Awaiting approval"]) expect(text).toContain(shown);
});

it("Skip and next pass over what the reviewer cannot decide, and never stay put", async () => {
  const [first, above, last] = [(await ask(300)).refund, (await ask(5000)).refund, (await ask(400)).refund];
  const skip = async (refund) => landing(await gateway.open(`${pathOf(refund)}/next`, JUNIOR));
  expect(await skip(first)).toContain(`${pathOf(last)}?`);
  expect(landing(await gateway.decide(first.id, "approve", { next: "1" }, JUNIOR))).toContain(`${pathOf(last)}?`);
  expect(await skip(last)).toBe(gateway.base);

  const names = /It can be approved by (owner@\S+ or second@|second@\S+ or owner@)/;
  for (const email of [JUNIOR, VIEWER]) expect(await textAt(pathOf(above), email)).toMatch(names);
  expect(await textAt(pathOf(above), JUNIOR)).toContain("above your ceiling");
});
