/** A person's own refunds, and the questions that Settings asks before it takes something away. */
import { decodeJwt } from "jose";
import { beforeAll, describe, expect, it } from "vitest";
import { Refundgate } from "../../src/client/index.ts";
import { describeWithBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const [MAKER, PEER, VIEWER] = ["maker", "peer", "viewer"].map((name) => `${name}@sample.example`);
const gateway = useGateway({ vars: { NOTICE_SLACK: "https://receiver.example/slack" } });
const pathOf = (payment) => `${gateway.base}/payments/${payment.id}`;
const refundsOf = async (payment) => (await gateway.get(`/v1/payments/${payment.id}`)).body.refunds;
const ask = (payment, fields) => gateway.submit(pathOf(payment), pathOf(payment), fields, MAKER);
const idAt = ({ headers }) => headers.get("Location").split("/").pop();
const setting = (page, action, fields, email?) =>
  gateway.submit(`${gateway.base}/${page}`, `${gateway.base}/${action}`, fields, email);

beforeAll(async () => {
  await setting("members", "members", { email: MAKER, role: "approver" });
  await setting("members", "members", { email: PEER, role: "approver", "ceilings.usd": "40" });
  await setting("members", "members", { email: VIEWER, role: "viewer" });
  await setting("rules", "rules/usd", { twoApproversAbove: "60", refuseAbove: "90" });
});

it("asks once however often the form is sent, and reads as staff's everywhere, with no address for an agent", async () => {
  const payment = await gateway.pay();
  const form = hiddenFields((await gateway.open(pathOf(payment), MAKER)).html, pathOf(payment));
  const typed = { ...form, amount: "$25,50", note: `${"line\r\n".repeat(99)}last`, reference: " " };
  const answers = await Promise.all([1, 2, 3].map(() => gateway.post(pathOf(payment), typed, MAKER)));
  const [id, ...others] = answers.map(idAt);
  expect(others).toEqual([id, id]);
  await gateway.approve(id, PEER);
  const refund = await gateway.until(id, "succeeded");
  expect(idAt(await gateway.post(pathOf(payment), typed, MAKER))).toBe(id);
  expect(gateway.paidOut(payment)).toEqual([2550]);

  const claims = decodeJwt((await gateway.get(`/v1/refunds/${id}/receipt`)).body.receipt);
  expect(claims).toMatchObject({ agentId: "staff", requestedBy: expect.stringMatching(/^usr_/) });
  expect(refund.byStaff).toBe(true);
  expect(JSON.stringify([refund, claims])).not.toContain(MAKER);
  expect(decodeJwt((await gateway.open(`/admin/refunds/${id}/receipt`)).html).requestedBy).toBe(MAKER);
  const textAt = async (path) => (await gateway.open(gateway.base + path)).text;
  expect(await textAt(`/refunds?query=${id}`)).toContain("By staff");
  for (const path of ["/limits", "/overview"]) expect(await textAt(path)).toContain("Staff: $25.50");
  expect(await textAt("/export.csv")).toContain(`,Staff: ${MAKER},${PEER},`);
});

it.each([
  ["1.000", "could be read two ways"],
  ["0", "Amount in USD must be above zero."],
  [" ", "Amount in USD must be a number, such as 25.00."],
  ["-5", "Amount in USD cannot be negative."],
  ["€5", "another currency, and nothing is converted. Enter it in USD."],
  ["9".repeat(14), "Amount in USD is too large."],
  ["100.01", "Only $100.00 is left to refund"],
  ["90.01", "Refused above $90.00 per payment."],
])("refuses the amount %j, and keeps what was typed", async (amount, cause) => {
  const payment = await gateway.pay();
  const page = await ask(payment, { amount, note: "Arrived in pieces" });
  expect(page.text).toContain(cause);
  expect(page.html).toContain(`value="${amount}"`);
  expect(page.text).toContain("Arrived in pieces");
  expect(await refundsOf(payment)).toEqual([]);
});

it("says who must approve each amount, counting what is already asked of the payment", async () => {
  const { payment, refund } = await gateway.waiting(1);
  const { text } = await gateway.open(pathOf(payment), MAKER);
  expect(text).toMatch(
    /Up to \$39\.99 One of (\S+) and peer@\S+ Up to \$59\.99 \1 Up to \$89\.99 It needs 2, and only \1 can\..* More Refused above \$90\.00/,
  );
  const again = await ask(payment, { amount: "0.01" });
  expect(again.text).toContain("A refund of this amount is already under way");
  expect(again.html).toContain(`href="/admin/refunds/${refund.id}">See the earlier refund`);
});

it("has no form where nothing can be requested, and says why", async () => {
  const payment = await gateway.pay(5000);
  const viewing = await gateway.open(pathOf(payment), VIEWER);
  await gateway.request({ paymentId: payment.id, full: true });
  const spent = await gateway.open(pathOf(payment), MAKER);
  expect(viewing.text).toContain("An approver, an admin or an owner can request one");
  expect(spent.text).toContain("Nothing is left to refund");
  expect(viewing.html + spent.html).not.toContain("requestKey");
});

it("lets only an owner give makers a vote, and audits it", async () => {
  const payment = await gateway.pay();
  const id = idAt(await ask(payment, { amount: "5" }));
  const { formToken } = hiddenFields((await gateway.open(pathOf(payment), MAKER)).html, pathOf(payment));
  const own = await gateway.post(`${gateway.base}/staff-refunds`, { formToken, makersMayVote: "true" }, MAKER);
  expect(own.status).toBe(403);
  await setting("rules", "staff-refunds", { makersMayVote: "true" });
  expect((await gateway.open(pathOf(payment), MAKER)).text).toContain("One of you,");
  await gateway.approve(id, MAKER);
  await setting("rules", "staff-refunds", { makersMayVote: "false" });
  expect((await gateway.open(`${gateway.base}/audit`)).text).toMatch(/vote: true → false.*vote: false → true/);
});

describeWithBrowser("in a browser", () => {
  const signIn = useTabs(gateway);

  it.each([
    ["a phone", PHONE],
    ["a desk", DESK],
  ])("at %s, a person requests a refund by keyboard, past a refusal", async (_name, size) => {
    const [payment, tab] = [await gateway.pay(), await signIn(size, MAKER)];
    await tab.visit(pathOf(payment));
    await tab.inspect("payment");
    await tab.page.getByLabel("Amount in USD").focus();
    for (const text of ["1.000", "Dam", "Cracked lid", "T-7"]) {
      await tab.page.keyboard.type(text);
      await tab.page.keyboard.press("Tab");
    }
    await tab.page.keyboard.press("Enter");
    await tab.sees("could be read two ways");
    await tab.inspect("payment-refused");
    await tab.fill("Amount in USD", "10");
    await tab.page.keyboard.press("Enter");
    await tab.page.waitForURL(/\/admin\/refunds\/rf_/);
    await tab.page.reload();
    expect(await tab.text()).toMatch(/Cracked lid/);
    expect(await refundsOf(payment)).toMatchObject([{ amountMinor: 1000, reference: "T-7" }]);
  });

  it("Back says that the refund was requested, and the same amount is not asked twice", async () => {
    const [payment, tab] = [await gateway.pay(), await signIn(PHONE, MAKER)];
    await tab.visit(pathOf(payment));
    await tab.fill("Amount in USD", "10");
    await tab.press("Request refund");
    await tab.page.waitForURL(/\/admin\/refunds\/rf_/);
    await tab.page.goBack();
    await tab.sees("already has a refund of $10.00");
    await tab.inspect("payment-back");
    await tab.fill("Amount in USD", "10");
    await tab.press("Request refund");
    await tab.sees("already under way");
    expect(await refundsOf(payment)).toHaveLength(1);
  });

  it("a form that was already sent asks for a second refund only after saying so", async () => {
    const [payment, tab] = [await gateway.pay(), await signIn(PHONE, MAKER)];
    await tab.visit(pathOf(payment));
    const form = hiddenFields(await tab.page.content(), pathOf(payment));
    await gateway.post(pathOf(payment), { ...form, amount: "10" }, MAKER);
    await tab.fill("Amount in USD", "12");
    await tab.press("Request refund");
    await tab.sees("You already sent this form");
    await tab.inspect("payment-sent-before");
    expect(await tab.text()).not.toMatch(/key|the user/i);
    expect(await refundsOf(payment)).toHaveLength(1);
    await tab.press("Request refund");
    await tab.page.waitForURL(/\/admin\/refunds\/rf_/);
    expect(await refundsOf(payment)).toMatchObject([{ amountMinor: 1200 }, { amountMinor: 1000 }]);
  });

  describe("Settings", () => {
    let phone, desk, paths;
    beforeAll(async () => {
      const { id } = await gateway.addAgent({ name: "Spare agent" });
      // It has no refunds, so nothing is ever posted to its channel.
      const empty = await gateway.addWorkspace();
      await gateway.submit(`${empty}/notices`, `${empty}/targets/slack`, {
        name: "#refunds",
        secretName: "NOTICE_SLACK",
      });
      [phone, desk] = [await signIn(PHONE), await signIn(DESK)];
      paths = {
        agent: `${gateway.base}/agents/${id}`,
        person: `${gateway.base}/members?email=${VIEWER}`,
        limit: `${gateway.base}/limits`,
        target: `${empty}/notices`,
      };
    });

    it.each([
      ["Revoke", "agent", /Revoke .+\? Whatever/, "credentials where revoked_at is null"],
      ["Disable", "agent", /Disable Spare agent\?/, "agents where not disabled"],
      ["Remove person", "person", /Remove viewer@/, "members"],
      ["Remove limit", "limit", /Remove the limit of \$5,000\.00/, "limits"],
      ["Remove", "target", /Remove #refunds\?/, "notice_targets"],
    ])("asks before %s (%s)", async (button, thing, question, rows) => {
      const before = await gateway.count(rows);
      for (const tab of [desk, phone]) {
        await tab.visit(paths[thing]);
        if (thing === "limit") await tab.unfold("Change");
        await tab.page.locator("summary", { hasText: button }).first().press("Enter");
        await tab.sees(question);
        await tab.inspect(`asks-${button.replace(" ", "-")}`);
      }
      expect(await gateway.count(rows)).toBe(before);
      for (const key of ["Tab", "Enter"]) await phone.page.keyboard.press(key);
      await phone.sees(/was (removed|revoked|saved)\./);
      expect(await gateway.count(rows)).toBe(before - 1);
    });

    it("shows who may approve their own requests", async () => {
      await phone.visit(`${gateway.base}/rules`);
      expect(await phone.page.getByLabel("No, unless they are an owner").isChecked()).toBe(true);
      await phone.inspect("rules");
    });
  });
});

it("a replaced request names the smaller one to the client and over MCP", async () => {
  const { url, agentKey } = gateway.sandbox;
  const { refund } = await gateway.waiting(5000);
  const path = `/admin/refunds/${refund.id}`;
  const form = hiddenFields((await gateway.open(path)).html, `${path}/approve`);
  expect((await gateway.post(`${path}/less`, { ...form, amount: "30" })).status).toBe(303);

  const client = new Refundgate({ url, apiKey: agentKey });
  const { replacedBy, nextStep } = await client.waitForRefund(refund.id);
  expect(await client.waitForRefund(replacedBy)).toMatchObject({ status: "succeeded", amountMinor: 3000 });
  expect(nextStep).toContain(replacedBy);
  const mcp = await MCP_CLIENTS["v1 client"](url, agentKey);
  expect(await callTool(mcp, "get_refund_status", { requestKey: refund.requestKey })).toMatchObject({
    replacedBy,
    nextStep,
  });
  await mcp.close();
});
