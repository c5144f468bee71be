/** Follow-ups as an owner, a reviewer and an agent meet them. */
import { expect, it } from "vitest";
import { Refundgate } from "../../src/client/index.ts";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();
const connectionPath = () => `${gateway.base}/connections/${gateway.sandbox.stripeConnectionId}`;
let subscribers = 0;
const subscribe = (subscription = {}) =>
  gateway.pay(1900, { customer: { email: `subscriber${++subscribers}@sample.example` }, invoice: {}, subscription });
const turn = (cancellation, creditNotes) =>
  gateway.submit(connectionPath(), `${connectionPath()}/follow-ups`, { cancellation, creditNotes });

it("refuses a cancellation while that is off, and says that a refund has no credit note", async () => {
  await turn("off", "off");
  const terms = { paymentId: (await subscribe()).id, amountMinor: 1900 };
  expect(await gateway.request({ ...terms, cancelSubscription: "now" })).toMatchObject({
    status: 422,
    body: { code: "subscription_not_cancelable", field: "cancelSubscription" },
  });
  const { id } = (await gateway.request({ ...terms, reason: "returned" })).body;
  await gateway.approve(id);
  await gateway.until(id, "succeeded");
  expect((await gateway.open(`/admin/refunds/${id}`)).text).toContain("Refundgate issued no credit note");
});

describeWithBrowser("in a browser", () => {
  const signIn = useTabs(gateway);

  it("an owner turns both on, and one press on a phone approves an MCP agent's refund and cancellation", async () => {
    const tab = await signIn(PHONE);
    await tab.visit(connectionPath());
    await tab.page.getByLabel("Cancel subscriptions").selectOption("on");
    await tab.page.getByLabel("Issue credit notes").selectOption("silent");
    await tab.press("Save follow-ups");
    await tab.sees("What may follow a refund was saved.");
    await tab.inspect("follow-up-settings");

    const { url, agentKey } = gateway.sandbox;
    const mcp = await MCP_CLIENTS["v1 client"](url, agentKey);
    const terms = { paymentId: (await subscribe()).id, full: true, currency: "usd", requestKey: "stop" };
    const { id, followUps } = await callTool(mcp, "request_refund", { ...terms, cancelSubscription: "at_period_end" });
    await mcp.close();
    expect(followUps).toEqual([{ type: "cancel_subscription", status: "waiting" }]);
    await tab.visit(`/admin/refunds/${id}`);
    await tab.inspect("cancellation-waiting");
    await tab.press("Approve $19.00 and cancel the subscription");
    await tab.sees("The subscription was canceled");
    await tab.sees("corrects the invoice");
    expect((await new Refundgate({ url, apiKey: agentKey }).getRefund(id)).followUps).toEqual([
      { type: "cancel_subscription", status: "done" },
      { type: "credit_note", status: "done" },
    ]);
  });

  it("a staff refund is made smaller, and its failed cancellation needs attention", async () => {
    await turn("on", "off");
    const [payment, tab] = [await subscribe({ hasSchedule: true }), await signIn(DESK)];
    await tab.visit(`${gateway.base}/payments/${payment.id}`);
    await tab.fill("Amount in USD", "19");
    await tab.page.locator("select[name=cancelSubscription]").selectOption("now");
    await tab.press("Request refund");
    await tab.unfold("Refund less");
    await tab.fill("Smaller amount", "9");
    await tab.inspect("refund-less-and-cancel");
    await tab.press(/^Approve the smaller refund/);
    await tab.sees("A schedule manages the subscription.");
    await tab.inspect("cancellation-failed");
    await tab.visit(`${gateway.base}/attention`);
    await tab.sees("The subscription was not canceled.");
  });
});
