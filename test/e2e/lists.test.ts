import { exec } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { describeWithBrowser } from "../support/browser.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const gateway = useGateway();
const open = (path, query = {}) => gateway.open(`${gateway.base}${path}?${new URLSearchParams(query)}`);
const record = async (providerPaymentId) =>
  (await gateway.call("POST", "/v1/payments", { providerPaymentId }, gateway.sandbox.recorderKey)).body;

/** $200, with a refund of every kind. */
let payment;
let paid;
beforeAll(async () => {
  const { stripe } = gateway.sandbox;
  payment = await gateway.pay(20_000, { customer: { name: "Sample Ledgerwood" } });
  const ask = async (amountMinor) => (await gateway.request({ paymentId: payment.id, amountMinor })).body;
  paid = await ask(11_100);
  await gateway.approve(paid.id);
  await gateway.until(paid.id, "succeeded");
  stripe.scriptFaults(payment.chargeId, ["pending_forever"]);
  const pending = await ask(700);
  await gateway.approve(pending.id);
  await gateway.until(pending.id, "pending");
  await gateway.decide((await ask(4000)).id, "reject");
  stripe.refundOutside(payment.chargeId, 3000);
  await record(payment.providerPaymentId);
  await ask(1500);
});

describe("a payment's page", () => {
  it("lists every refund, and leads from them to what is refundable", async () => {
    const { text } = await open(`/payments/${payment.id}`);
    expect(text).toMatch(/Directly in Stripe \$30\.00/);
    expect(text).toMatch(/\$40\.00 [^$]* Not counted Rejected/);
    expect(text).toContain(
      "Paid $200.00 Refunded through Refundgate −$111.00 Sent, not yet confirmed −$7.00 Held for requests not yet sent −$15.00 Refunded directly in Stripe −$30.00 Refundable $37.00",
    );
  });

  it("shows one that was refunded in full at Stripe", async () => {
    const { id, chargeId, providerPaymentId } = await gateway.pay(5000);
    const outside = gateway.sandbox.stripe.refundOutside(chargeId, 5000);
    await record(providerPaymentId);
    const { text } = await open(`/payments/${id}`);
    expect(text).toContain(outside.id);
    expect(text).toContain("Paid $50.00 Refunded directly in Stripe −$50.00 Refundable $0.00");
    expect(text).not.toMatch(/None on record|No agent/);
  });

  it("shows Clip's bare total as one", async () => {
    const { clip, clipKey } = gateway.sandbox;
    const { transactionId } = clip.createPayment(clipKey, { amountMinor: 9000 });
    clip.refundOutside(transactionId, 1000);
    clip.refundOutside(transactionId, 500);
    const { text } = await open(`/payments/${(await record(transactionId)).id}`);
    expect(text).toContain("MX$15.00 Clip gives only a total");
    expect(text).toContain("Refunded directly in Clip −MX$15.00 Refundable MX$75.00");
  });

  it("says Disputed, and so does the list", async () => {
    const { id, chargeId, providerPaymentId } = await gateway.pay(6400);
    gateway.sandbox.stripe.dispute(chargeId);
    await record(providerPaymentId);
    expect((await open(`/payments/${id}`)).text).toContain("Paid $64.00 Disputed −$64.00 Refundable $0.00");
    const { text } = await open("/payments", { query: providerPaymentId });
    expect(text).toContain("Disputed");
    expect(text).not.toContain("Nothing left");
  });
});

it.each([
  [{ amount: "$111.00" }, ["$111.00"]],
  [{ amount: "111", currency: "mxn" }, []],
  [{ amount: "30", currency: "usd" }, ["$30.00"]],
  [{ agentId: "staff" }, []],
  [{ agentId: "direct", status: "succeeded" }, ["$30.00"]],
  [{ currency: "usd", status: "rejected" }, ["$40.00"]],
])("filters refunds by %j", async (filter, amounts) => {
  const { html } = await open("/refunds", { query: "ledgerwood", ...filter });
  expect([...html.matchAll(/row-aside">([^<]+)/g)].map(([, amount]) => amount)).toEqual(amounts);
});

it("marks a direct refund in the list of refunds, and counts it", async () => {
  const { text } = await open("/refunds", { query: "ledgerwood" });
  expect(text).toContain("Sample Ledgerwood Directly in Stripe $30.00");
  expect(text).toContain("5 refunds");
});

it.each([
  ["/payments", { amount: "0", currency: "usd" }, "Amount paid must be above zero."],
  ["/payments", { amount: "25" }, "Amount paid needs a currency."],
  ["/payments", { amount: "€25", currency: "usd" }, "names another currency"],
  ["/payments", { last4: "42" }, "“Card's last four digits” must be four digits"],
  ["/payments", { from: "2027-02-30" }, "From is not a day in the calendar."],
  ["/refunds", { to: "2027-01-01", from: "2027-02-01" }, "The “To” date is before the “From” date."],
  ["/refunds", { currency: "dollars" }, "Currency must be one of the choices"],
  ["", { reference: "x".repeat(201) }, "“Reference contains” is too long. Use at most 200 characters."],
])("explains a bad filter of %s at its field, and keeps it: %#", async (path, query, words) => {
  const { html, text } = await open(path, query);
  expect(text).toContain(words);
  expect(html.match(/aria-invalid="true"/g)).toHaveLength(1);
  expect(html).toContain(`value="${Object.values(query)[0]}"`);
});

it.each(["", "/payments", "/refunds", "/attention"])(
  "leads from a damaged link of %j to the first page",
  async (path) => {
    await gateway.waiting();
    const { text } = await open(path, { cursor: "torn", ...(path === "/attention" && { trouble: "torn" }) });
    expect(text).toContain("The link to this page is damaged. Go to the first page");
    expect(text).not.toMatch(/cursor/i);
  },
);

it("the command beside Download receipt verifies the download, as typed", async () => {
  const { html } = await gateway.open(`/admin/refunds/${paid.id}`);
  const [, link, command] = /href="([^"]+)">Download receipt.*?<pre>([^<]+)<\/pre>/s.exec(html);
  const download = await gateway.open(link);

  // A project in which the package's command is this source.
  const cwd = mkdtempSync(join(tmpdir(), "receipt-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "node_modules/.bin"), { recursive: true });
  const bin = `#!/bin/sh\nexec "${process.execPath}" "${resolve("src/cli/main.ts")}" "$@"\n`;
  writeFileSync(join(cwd, "node_modules/.bin/refundgate"), bin, { mode: 0o755 });
  writeFileSync(join(cwd, /filename="(.+)"/.exec(download.headers.get("Content-Disposition"))[1]), download.html);

  const env = { PATH: process.env.PATH, HOME: cwd, npm_config_offline: "true", npm_config_update_notifier: "false" };
  const { stdout } = await promisify(exec)(command, { cwd, env });
  expect(stdout).toMatch(new RegExp(`^Valid\\..*\nRefund ${paid.id} of \\$111\\.00`));
});

describeWithBrowser("in a browser", () => {
  const openTab = useTabs(gateway);

  it("Previous goes back after a reload, and in a second tab", async () => {
    await Promise.all(Array.from({ length: 41 }, () => gateway.pay(4321)));
    const tab = await openTab(PHONE);
    await tab.visit(`${gateway.base}/payments?amount=$43.21`);
    const links = ({ page }) => page.locator("a.row").evaluateAll((rows) => rows.map(({ href }) => href));
    const turn = (each, name) => Promise.all([each.page.waitForEvent("load"), each.follow(name)]);
    const first = await links(tab);
    await turn(tab, "Next");
    const second = await links(tab);
    await tab.sees("41 payments");
    await tab.inspect("payments-paged");
    await turn(tab, "Next");

    const other = await openTab(DESK);
    await other.page.goto(tab.page.url());
    await turn(other, "Previous");
    expect(await links(other)).toEqual(second);
    await other.page.reload();
    await turn(other, "Previous");
    expect(await links(other)).toEqual(first);
    expect(await other.page.getByRole("link", { name: "Previous" }).count()).toBe(0);
  });

  it.each([PHONE, DESK])("the pages fit at $viewport.width", async (screen) => {
    const tab = await openTab(screen);
    for (const [name, path] of [
      ["payment-account", `${gateway.base}/payments/${payment.id}`],
      ["refund-filters", `${gateway.base}/refunds?amount=1.000&currency=usd`],
      ["refund-list", `${gateway.base}/refunds`],
      ["payment-search", `${gateway.base}/payments?query=Sample+L.+$200`],
      ["receipt", `/admin/refunds/${paid.id}`],
    ]) {
      await tab.visit(path);
      await tab.inspect(name);
    }
  });
});
