/** The console in a real browser, on a phone and on a desk. Set SCREENSHOTS to a folder to keep a picture of every page. */
import { readFileSync } from "node:fs";
import { beforeAll, expect, it, vi } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const MARKUP = `<img src=x id=injected>"'</textarea></title>`;
const EVENTUALLY = { timeout: 20_000 };
const SECOND = "second@sample.example";

describeWithBrowser("the console", () => {
  const gateway = useGateway();
  const openTab = useTabs(gateway);
  let tab;
  let page;
  let base;
  let key;
  // Refunds of one order add up, so each payment has its own.
  let nextOrder = 55_440;

  beforeAll(async () => {
    tab = await openTab(PHONE);
    page = tab.page;
  });

  /** At both widths. The flow goes on at the second, so it alternates between them. */
  async function inspect(name, shown = tab) {
    await shown.inspect(name);
    const { viewport, colorScheme } = shown.page.viewportSize().width === PHONE.viewport.width ? DESK : PHONE;
    await shown.page.setViewportSize(viewport);
    await shown.page.emulateMedia({ colorScheme });
    await shown.inspect(name);
  }

  async function ask(
    amountMinor,
    { faults = [], name = "Jane Doe (sample)", order = String(nextOrder++), ...more } = {},
  ) {
    const { stripe, secondStripeKey } = gateway.sandbox;
    const { chargeId } = stripe.createPayment(secondStripeKey, {
      amount: 12_000,
      currency: "usd",
      name,
      email: "jane@sample.example",
      metadata: { order_id: order },
    });
    stripe.scriptFaults(chargeId, faults);
    return {
      chargeId,
      ...(await gateway.request({ paymentId: chargeId, amountMinor, note: "The mug arrived broken.", ...more }, key))
        .body,
    };
  }

  const setupText = async () => (await gateway.open(`${base}/setup`)).text;

  it("leads an owner from an empty workspace to a ready one, with what the plain sandbox shows", async () => {
    await tab.visit("/_sandbox/guide");
    await inspect("sandbox-guide");
    const accountId = await page.getByText(/^acct_/).innerText();
    await tab.follow("Make a workspace");
    await tab.fill("Name", "My shop");
    await tab.fill("Time zone", "America/Mexico_City");
    await tab.press("Create workspace");
    base = new URL(page.url()).pathname.replace("/setup", "");

    await page.getByText("Connect Stripe").click();
    await page.getByLabel("The whole account").first().check();
    await inspect("setup-connection");
    await page.getByText("More options").first().click();
    await tab.fill("Account id", "acct_wrong");
    await tab.press("Check and add Stripe");
    await tab.sees(`is a key of ${accountId}, not of acct_wrong`);
    await inspect("connection-refused");
    await tab.fill("Account id", "");
    await tab.press("Check and add Stripe");

    await tab.sees("No agent has been added");
    await tab.sees("/webhooks/con_");
    await inspect("setup");
    await tab.fill("Amount", "$500");
    await tab.press("Add limit");
    await tab.fill("E-mail address", "Second@Sample.example");
    await tab.press("Add people");
    await page.getByPlaceholder("Support assistant").fill("Support assistant");
    await tab.press("Add agent");
    await tab.sees("Choose who talks to this agent");
    await page.getByLabel("Internal: only staff").check();
    await tab.press("Add agent");
    key = await page.locator("pre").first().innerText();
    await page.getByText("Claude Code", { exact: true }).click();
    await inspect("new-key");

    await expect.poll(setupText, EVENTUALLY).toContain("This workspace is ready");
    expect(await setupText()).toContain("Support assistant has not made a call yet.");
    for (const empty of ["", "/overview", "/notices"]) {
      await tab.visit(base + empty);
      await inspect(`empty${empty.replace("/", "-")}`);
    }
  });

  it("says that events are refused while the webhook's secret is wrong", async () => {
    const path = `${base}/connections/${(await gateway.get("/v1/whoami", key)).body.connections[0].id}`;
    async function payWithSecret(name) {
      await tab.visit(path);
      await tab.fill("Name of the webhook secret", name);
      await tab.press("Check and save");
      await tab.sees("Saved");
      await gateway.post("/_sandbox/guide", {});
    }
    await payWithSecret("PROVIDER_STRIPE_SAMPLE_WEBHOOK");
    await expect.poll(setupText, EVENTUALLY).toContain("Events arrive and are refused");
    expect(await setupText()).toContain("This workspace is ready");
    await tab.visit(path);
    await tab.sees("Events arrive and are refused");
    await inspect("webhook-refused");

    await payWithSecret("PROVIDER_STRIPE_TEST_WEBHOOK");
    await expect.poll(setupText, EVENTUALLY).toContain("Add the webhook Done");
    expect((await gateway.open(path)).text).not.toContain("arrive and are refused");
  });

  it("pays a first refund, and shows its notifications on the sandbox's page", async () => {
    await tab.visit(`${base}/notices`);
    await tab.unfold("Tell reviewers in Slack");
    await tab.fill("Channel", "#refunds");
    await tab.press("Add Slack");
    await tab.unfold("Tell your systems");
    await tab.fill("System", "Orders");
    await page.locator("form[action$='/targets/webhook']").getByLabel("URL").fill("https://shop.example/refunds");
    await tab.press("Add webhook");
    await tab.sees("shop.example");

    await tab.visit("/_sandbox/guide");
    await tab.press("Make a sample payment");
    const paymentId = await page.getByText(/^pi_/).innerText();
    const { body: refund } = await gateway.request({ paymentId, amountMinor: 500, reference: MARKUP }, key);
    await page.goto(refund.approvalUrl);
    await tab.press("Approve $5.00");
    await gateway.until(refund.id, "succeeded", key);
    expect(gateway.paidOut({ providerPaymentId: paymentId })).toEqual([500]);

    await vi.waitFor(async () => {
      const { text } = await gateway.open("/_sandbox/notices");
      for (const words of ["A refund of $5.00 needs approval", "refund.succeeded"]) expect(text).toContain(words);
    }, EVENTUALLY);
    await tab.visit("/_sandbox/notices");
    await tab.sees("A refund of $5.00 needs approval");
    await tab.unfold("What was sent");
    await inspect("sandbox-notices");
  });

  it("takes two people to approve, and shows the second who was first", async () => {
    await tab.visit(`${base}/rules`);
    await tab.page.getByText("Edit the USD rule").click();
    await tab.fill("Two approvers above", "50");
    await tab.press("Save USD rule");
    await inspect("rules");
    const refund = await ask(6000);
    await page.goto(refund.approvalUrl);
    expect(await page.evaluate(() => document.activeElement.tagName)).toBe("BODY");
    await inspect("review");
    await tab.press("Approve $60.00");
    await tab.sees("It needs a second person");

    const second = await openTab(DESK, SECOND);
    await second.page.goto(refund.approvalUrl);
    await second.sees("owner@sample.example gave the first of two approvals");
    await second.press("Approve $60.00");
    await second.page.locator(".standing").getByText("Succeeded", { exact: true }).waitFor();
    await inspect("succeeded", second);
    await second.page.close();
    expect(gateway.paidOut({ providerPaymentId: refund.chargeId })).toEqual([6000]);
  });

  it("goes through the inbox, soonest expiry first, approving and rejecting", async () => {
    const [first, second] = [await ask(1100), await ask(1200, { name: "José Pérez (sample)", order: "55433" })];
    await tab.visit(base);
    await inspect("inbox");
    await page.locator("a.row").first().click();
    await tab.press("Approve $11.00 and next");
    await tab.unfold("Reject");
    await tab.fill("Message for the customer", "Outside the return window");
    await tab.fill("Staff note", "Asked twice before");
    await tab.press("Reject and next");
    await tab.sees("Nothing waits for approval");
    await gateway.until(first.id, "succeeded", key);
    expect(await gateway.until(second.id, "rejected", key)).toMatchObject({
      decisionNote: "Outside the return window",
    });
  });

  it.each(["Approve $14.00 and next", "Reject and next"])("a double click on %s decides one request", async (name) => {
    const [read, unseen] = [await ask(1400), await ask(9000)];
    await tab.visit(`/admin/refunds/${read.id}?next=1`);
    if (name.startsWith("Reject")) await tab.unfold("Reject");
    await tab.press(name);
    await tab.sees("Refund of $90.00");
    await page.waitForLoadState();
    // However slow this machine is, the second click comes 400 ms into the next page.
    await page.evaluate(() => {
      document.adoptedStyleSheets = []; // Brings back the cover, which tests otherwise skip.
      const [hold] = document.getAnimations();
      hold.pause();
      hold.currentTime = 400;
    });
    const button = page.getByRole("button", { name: "Approve $90.00 and next" });
    await button.scrollIntoViewIfNeeded();
    const { x, y } = await button.boundingBox();
    await page.mouse.click(x + 10, y + 10);
    await page.evaluate(() => document.getAnimations()[0]?.finish());
    await tab.unfold("Cancel request");
    await tab.press("Yes, cancel it");
    const { events } = await gateway.until(unseen.id, "canceled", key);
    expect(events.map(({ type }) => type)).toEqual(["requested", "canceled"]);
  });

  it("resolves an unknown outcome, and offers no way to send again", async () => {
    const refund = await ask(1300, { faults: ["error_500_before_commit"] });
    await gateway.approve(refund.id);
    await gateway.until(refund.id, "outcome_unknown", key);
    // Stands for a day passing: the replays are over, and the last was more than an hour ago.
    const age =
      "update refunds set sending = json_set(sending, '$.claimedAt', 0, '$.firstSentAt', 0) where status = 'outcome_unknown'";
    await gateway.sandbox.restartWorker({ vars: { SENDS_PAUSED: "true" } });
    await gateway.sandbox.db.prepare(age).run();
    await gateway.sandbox.restartWorker({ vars: { SENDS_PAUSED: "" } });

    await tab.visit(base);
    await inspect("inbox-attention");
    await tab.follow("Outcome unknown");
    await inspect("unknown");
    expect(await page.getByRole("button").allInnerTexts()).toEqual(["Pause", "Resolve", "Check now"]);
    await page.getByLabel("No refund was made").check();
    await tab.fill("What you checked", "Nothing in the Dashboard");
    await tab.press("Resolve");
    await tab.sees("found that it was not refunded");
  });

  it("changes a limit, pauses and resumes", async () => {
    await tab.visit(`${base}/limits`);
    await page.getByText("Change", { exact: true }).click();
    await tab.fill("New amount", "1.000");
    await tab.press("Save limit");
    await tab.sees("could be read two ways");
    await tab.fill("New amount", "100.00");
    await tab.press("Save limit");
    await tab.sees("$10.00");
    await inspect("limits");
    await tab.press("Pause");
    await inspect("paused");
    await tab.follow("Resume");
    await tab.press(/^Resume/);
    await page.getByRole("button", { name: "Pause" }).waitFor();
  });

  it("exports a period", async () => {
    await tab.visit(`${base}/overview`);
    await inspect("overview");
    await page.getByLabel("To", { exact: true }).fill("2099-01-01");
    await tab.press("Show dates");
    await tab.sees(/Jan 1, 2099/);
    const [download] = await Promise.all([page.waitForEvent("download"), tab.press("Download CSV")]);
    expect(readFileSync(await download.path(), "utf8").match(/,refund,[\d.]+/g)).toEqual([
      ",refund,5.00",
      ",refund,60.00",
      ",refund,11.00",
      ",refund,14.00",
    ]);
  });

  it("sets up an agent for customers, and shows the reviewer whom its request is for", async () => {
    await tab.visit(`${base}/agents`);
    await tab.fill("Name", "Shop chat");
    await page.getByLabel("Customer-facing: it sees").check();
    await inspect("agents");
    await tab.press("Add agent");
    await tab.sees("forCustomer(customer)");
    expect(await page.getByText("Claude Code").count()).toBe(0);
    await inspect("customer-key");

    const chatKey = await page.locator("pre").first().innerText();
    const reference = "https://desk.example/tickets/7";
    const { paymentId } = await ask(200);
    const response = await fetch(`${gateway.sandbox.url}/v1/refunds`, {
      method: "POST",
      headers: {
        Authorization: `Bearer ${chatKey}`,
        "Content-Type": "application/json",
        "Refundgate-Customer": "jane@sample.example",
      },
      body: JSON.stringify({ paymentId, amountMinor: 300, requestKey: "chat", reason: "damaged", reference }),
    });
    await tab.visit(`/admin/refunds/${(await response.json()).id}`);
    for (const text of ["Vouched for by your own code", reference, "$85.00 in 3 refunds"]) await tab.sees(text);
    expect(await page.locator(`a[href="${reference}"]`).first().getAttribute("rel")).toBe("noopener noreferrer");
    await inspect("review-vouched");
    await page.getByText("Open the customer's page").click();
    await tab.sees("Erase this customer's details");
    await inspect("customer");

    await gateway.sandbox.db
      .prepare("update payments set erased_at = 1, customer_name = null, customer_email = null where id = ?")
      .bind(paymentId)
      .run();
    for (const section of ["customers", "payments"]) {
      await tab.visit(`${base}/${section}/${paymentId}`);
      await tab.sees("details were erased on");
    }
  });

  it("keeps markup in every name, note and order id as text, on every page", async () => {
    const submit = (at, to, fields) =>
      gateway.submit(base + at, base + to, fields).then(({ status, text }) => expect(status, text).toBe(303));
    const {
      agent,
      connections: [connection],
    } = (await gateway.get("/v1/whoami", key)).body;
    await submit("/workspace", "/workspace", { name: MARKUP, reviewHours: "168", maxOpenRequests: "1000" });
    await submit(`/agents/${agent.id}`, `/agents/${agent.id}`, { name: MARKUP, connectionIds: connection.id });
    await submit(`/connections/${connection.id}`, `/connections/${connection.id}`, {
      name: MARKUP,
      secretName: "PROVIDER_STRIPE_TEST",
      currencies: "usd",
    });
    const hostile = { name: MARKUP, order: MARKUP, note: `${MARKUP} https://other.example \u202eDEVORPPA\u200b` };
    const [waiting, rejected] = [await ask(100, { ...hostile, requestKey: MARKUP }), await ask(100, hostile)];
    await gateway.decide(rejected.id, "reject", { note: MARKUP });
    await ask(999_999, { requestKey: `${MARKUP}2` });
    await submit("/notices", "/targets/webhook", {
      name: MARKUP,
      url: "https://receiver.example",
      secretName: "NOTICE_WEBHOOK",
    });

    const paths = [
      "",
      "/refunds",
      `/payments?query=${encodeURIComponent(MARKUP)}`,
      `/payments/${waiting.paymentId}`,
      `/customers/${waiting.paymentId}`,
      "/overview",
      "/agents",
      `/agents/${agent.id}`,
      "/members",
      "/connections",
      `/connections/${connection.id}`,
      "/notices",
      "/audit",
      "/audit?kind=refusal",
    ];
    for (const [index, path] of [
      ...paths.map((each) => base + each),
      "/admin/workspaces",
      `/admin/refunds/${rejected.id}`,
      `/admin/refunds/${waiting.id}`,
    ].entries()) {
      await tab.visit(path);
      await inspect(`markup-${String(index).padStart(2, "0")}`);
      expect(await page.locator("body").innerText()).toContain(MARKUP);
    }
    expect(await page.locator(".agent-note").last().innerText()).toContain("\ufffdDEVORPPA\ufffd");
    expect(await page.locator(".agent-note a").count()).toBe(0);

    const { client_id } = await (
      await fetch(`${gateway.sandbox.url}/oauth/register`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ client_name: MARKUP, redirect_uris: ["http://127.0.0.1/callback"] }),
      })
    ).json();
    await tab.visit(
      `/admin/oauth/authorize?${new URLSearchParams({ response_type: "code", client_id, redirect_uri: "http://127.0.0.1/callback", code_challenge: "c".repeat(43), code_challenge_method: "S256" })}`,
    );
    await tab.sees("It will act as");
    expect(await page.getByLabel("Shop chat").count()).toBe(0);
    await inspect("consent");
    await tab.visit("/admin/nothing");
    await inspect("not-found");
  });

  it("greets an owner who has no workspace", async () => {
    await gateway.sandbox.db.prepare("delete from workspaces").run();
    await tab.visit("/admin");
    await page.getByRole("button", { name: "Create workspace" }).waitFor();
    await inspect("first-visit");
  });
});
