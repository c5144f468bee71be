/** The console in a real browser, on a phone and on a desk. Set SCREENSHOTS to a folder to keep a picture of every page. */
import { readFileSync } from "node:fs";
import axe from "axe-core";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { EVENT_TYPES } from "../../src/providers/stripe/event-types.ts";
import { describeWithBrowser, launchBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";

const MARKUP = `<img src=x id=injected>"'</textarea></title>`;
const SECOND = "second@sample.example";
const VARS = {
  PROVIDER_STRIPE_TEST: "sk_test_shop",
  PROVIDER_STRIPE_TEST_WEBHOOK: "whsec_shop",
  NOTICE_WEBHOOK: `whsec_${"A".repeat(44)}`,
};

describeWithBrowser("the console", () =>
  describe.each([
    [390, "light"],
    [1280, "dark"],
  ])("at %d px, %s", (width, colorScheme) => {
    const gateway = useGateway({ seed: false, vars: VARS });
    let browser;
    let page;
    let base;
    let key;
    const violations = [];

    async function openAs(email) {
      const opened = await browser.newPage({ viewport: { width, height: 850 }, colorScheme });
      opened.setDefaultTimeout(15_000);
      opened.on(
        "console",
        (message) => message.text().includes("Content Security Policy") && violations.push(message.text()),
      );
      await opened.goto(gateway.sandbox.signInUrl("/admin", email));
      return opened;
    }

    beforeAll(async () => {
      gateway.sandbox.stripe.addKey(VARS.PROVIDER_STRIPE_TEST, "acct_shop");
      browser = await launchBrowser();
      page = await openAs();
    });
    afterAll(() => browser.close());

    const visit = (path) => page.goto(gateway.sandbox.url + path);
    const press = (name, on = page) => on.getByRole("button", { name, exact: true }).click();
    const fill = (label, value) => page.getByLabel(label).first().fill(value);
    const sees = (text, on = page) => on.getByText(text).first().waitFor();

    /** Accessible, in the width, with no markup come alive. */
    async function inspect(name, on = page) {
      await on.waitForLoadState();
      await on.evaluate(axe.source);
      const found = await on.evaluate(async () => ({
        axe: (await window.axe.run({ preload: false })).violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        overflows: document.documentElement.scrollWidth > innerWidth,
        injected: document.querySelectorAll("#injected, script, main img").length,
      }));
      expect({ ...found, violations }, name).toEqual({ axe: [], overflows: false, injected: 0, violations: [] });
      if (process.env.SCREENSHOTS)
        await on.screenshot({ path: `${process.env.SCREENSHOTS}/${width}-${name}.png`, fullPage: true });
    }

    async function ask(amountMinor, { faults = [], name = "Jane Doe (sample)", order = "55432", ...more } = {}) {
      const { stripe } = gateway.sandbox;
      const { chargeId } = stripe.createPayment(VARS.PROVIDER_STRIPE_TEST, {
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

    it("leads an owner from an empty deployment to a connected agent", async () => {
      await inspect("first-visit");
      await fill("Name", "Sample shop");
      await fill("Time zone", "America/Mexico_City");
      await press("Create workspace");
      base = new URL(page.url()).pathname.replace("/setup", "");

      await page.getByText("Connect Stripe").click();
      await fill("Account id", "acct_wrong");
      await page.getByLabel("The whole account").first().check();
      await inspect("setup-connection");
      await press("Check and add Stripe");
      await sees("is a key of acct_shop, not of acct_wrong");
      await inspect("connection-refused");
      await fill("Account id", "acct_shop");
      await press("Check and add Stripe");

      const url = await page.getByText("/webhooks/con_").innerText();
      gateway.sandbox.stripe.addWebhook({
        key: VARS.PROVIDER_STRIPE_TEST,
        url,
        secret: VARS.PROVIDER_STRIPE_TEST_WEBHOOK,
        eventTypes: EVENT_TYPES,
      });
      await inspect("setup");
      await fill("Amount", "$500");
      await press("Add limit");
      await fill("E-mail address", "Second@Sample.example");
      await press("Add person");
      await page.getByPlaceholder("Support assistant").fill("Support assistant");
      await press("Add agent");
      await sees("Choose who talks to this agent");
      await page.getByLabel("Staff: it can look up").check();
      await press("Add agent");
      key = await page.locator("pre").first().innerText();
      await page.getByText("Claude Code", { exact: true }).click();
      await inspect("new-key");

      await gateway.call("POST", `/v1/refunds/${(await ask(100)).id}/cancel`, {}, key);
      await vi.waitFor(
        async () => expect((await gateway.open(`${base}/setup`)).text).toContain("This workspace is ready"),
        { timeout: 10_000 },
      );
      for (const empty of ["", "/overview", "/notices"]) {
        await visit(base + empty);
        await inspect(`empty${empty.replace("/", "-")}`);
      }
    });

    it("takes two people to approve, and shows the second who was first", async () => {
      await visit(`${base}/rules`);
      await fill("Two approvers above", "50");
      await press("Save USD rule");
      await inspect("rules");
      const refund = await ask(6000);
      await page.goto(refund.approvalUrl);
      expect(await page.evaluate(() => document.activeElement.tagName)).toBe("BODY");
      await inspect("review");
      await press("Approve $60.00");
      await sees("It needs a second person");

      const second = await openAs(SECOND);
      await second.goto(refund.approvalUrl);
      await sees("owner@sample.example gave the first of two approvals", second);
      await press("Approve $60.00", second);
      await second.locator(".standing").getByText("Succeeded", { exact: true }).waitFor();
      await inspect("succeeded", second);
      await second.close();
      expect(gateway.paidOut({ providerPaymentId: refund.chargeId })).toEqual([6000]);
    });

    it("goes through the inbox, soonest expiry first, approving and rejecting", async () => {
      const [first, second] = [await ask(1100), await ask(1200, { name: "José Pérez (sample)", order: "55433" })];
      await visit(base);
      await inspect("inbox");
      await page.locator("a.row").first().click();
      await press("Approve $11.00 and next");
      await fill("Message for the customer", "Outside the return window");
      await fill("Staff note", "Asked twice before");
      await press("Reject and next");
      await sees("Nothing waits for approval");
      await gateway.until(first.id, "succeeded", key);
      expect(await gateway.until(second.id, "rejected", key)).toMatchObject({
        decisionNote: "Outside the return window",
      });
    });

    it.each(["Approve $14.00 and next", "Reject and next"])(
      "a double click on %s decides one request",
      async (name) => {
        const [read, unseen] = [await ask(1400), await ask(9000)];
        await visit(`/admin/refunds/${read.id}?next=1`);
        await press(name);
        await sees("Refund of $90.00");
        // However slow this machine is, the second click comes 400 ms into the next page.
        await page.evaluate(() => {
          const [hold] = document.getAnimations();
          hold?.pause();
          if (hold) hold.currentTime = 400;
        });
        const button = page.getByRole("button", { name: name.replace("14", "90") });
        await button.scrollIntoViewIfNeeded();
        const { x, y } = await button.boundingBox();
        await page.mouse.click(x + 10, y + 10);
        await page.evaluate(() => document.getAnimations()[0]?.finish());
        await press("Cancel request");
        const { events } = await gateway.until(unseen.id, "canceled", key);
        expect(events.map(({ type }) => type)).toEqual(["requested", "canceled"]);
      },
    );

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

      await visit(base);
      await inspect("inbox-attention");
      await page.getByText("Outcome unknown").click();
      await inspect("unknown");
      expect(await page.getByRole("button").allInnerTexts()).toEqual(["Pause", "Resolve", "Check now"]);
      await page.getByLabel("No refund was made").check();
      await fill("What you checked", "Nothing in the Dashboard");
      await press("Resolve");
      await sees("found that it was not refunded");
    });

    it("changes a limit, pauses and resumes", async () => {
      await visit(`${base}/limits`);
      await page.getByText("Change", { exact: true }).click();
      await fill("New amount", "1,000");
      await press("Save limit");
      await sees("could be read two ways");
      await fill("New amount", "100.00");
      await press("Save limit");
      await sees("$15.00");
      await inspect("limits");
      await press("Pause");
      await inspect("paused");
      await press("Resume");
    });

    it("exports a period", async () => {
      await visit(`${base}/overview`);
      await inspect("overview");
      await page.getByLabel("To", { exact: true }).fill("2099-01-01");
      const [download] = await Promise.all([page.waitForEvent("download"), press("Download CSV")]);
      expect(readFileSync(await download.path(), "utf8").match(/,refund,[\d.]+/g)).toEqual([
        ",refund,60.00",
        ",refund,11.00",
        ",refund,14.00",
      ]);
    });

    it("sets up an agent for customers, and shows the reviewer whom its request is for", async () => {
      await visit(`${base}/agents`);
      await fill("Name", "Shop chat");
      await page.getByLabel("Customers: each call").check();
      await inspect("agents");
      await press("Add agent");
      await sees("forCustomer(customer)");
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
      await visit(`/admin/refunds/${(await response.json()).id}`);
      for (const text of ["Vouched for by your own code", reference, "$85.00 in 3 refunds"]) await sees(text);
      expect(await page.locator("a", { hasText: reference }).count()).toBe(0);
      await inspect("review-vouched");
      await page.getByText("Open the customer's page").click();
      await sees("Erase this customer's details");
      await inspect("customer");

      await gateway.sandbox.db
        .prepare("update payments set erased_at = 1, customer_name = null, customer_email = null where id = ?")
        .bind(paymentId)
        .run();
      for (const section of ["customers", "payments"]) {
        await visit(`${base}/${section}/${paymentId}`);
        await sees("details were erased on");
      }
    });

    it("keeps markup in every name, note and order id as text, on every page", async () => {
      const submit = (at, to, fields) =>
        gateway.submit(base + at, base + to, fields).then(({ status, text }) => expect(status, text).toBe(303));
      const {
        agent,
        connections: [connection],
      } = (await gateway.get("/v1/whoami", key)).body;
      await submit("/rules", "/workspace", { name: MARKUP, reviewHours: "168", maxOpenRequests: "1000" });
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
      // Added after the last change to any refund, so that nothing is ever posted to it.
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
        await visit(path);
        await inspect(`markup-${String(index).padStart(2, "0")}`);
        expect(await page.locator("body").innerText()).toContain(MARKUP);
      }
      expect(await page.locator(".agent-note").innerText()).toContain("\ufffdDEVORPPA\ufffd");
      expect(await page.locator(".agent-note a").count()).toBe(0);

      const { client_id } = await (
        await fetch(`${gateway.sandbox.url}/oauth/register`, {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify({ client_name: MARKUP, redirect_uris: ["http://127.0.0.1/callback"] }),
        })
      ).json();
      await visit(
        `/admin/oauth/authorize?${new URLSearchParams({ response_type: "code", client_id, redirect_uri: "http://127.0.0.1/callback", code_challenge: "c".repeat(43), code_challenge_method: "S256" })}`,
      );
      await sees("It will act as");
      expect(await page.getByLabel("Shop chat").count()).toBe(0);
      await inspect("consent");
      await visit("/admin/nothing");
      await inspect("not-found");
    });
  }),
);
