import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Papa from "papaparse";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { verifyCommand } from "../../src/cli/verify.ts";
import { formatMoney } from "../../src/core/money/money.ts";
import { localDay } from "../../src/core/time/calendar.ts";
import { describeWithBrowser } from "../support/browser.ts";
import { commandEnv } from "../support/command-line.ts";
import { useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";
import { sheetOf } from "../support/xlsx.ts";

const gateway = useGateway();
const folder = mkdtempSync(join(tmpdir(), "receipts-"));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name, content) {
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return join(folder, name);
}

const verify = (args, env = {}) =>
  new Promise((done) =>
    execFile(
      process.execPath,
      ["src/cli/main.ts", "verify", ...args],
      { env: commandEnv(env) },
      (error, stdout, stderr) => done({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );

let refund;
let receipt;
let keys;
beforeAll(async () => {
  ({ refund } = await gateway.waiting());
  await gateway.approve(refund.id);
  refund = await gateway.until(refund.id, "succeeded");
  ({ receipt } = (await gateway.get(`/v1/refunds/${refund.id}/receipt`)).body);
  keys = saved("keys.json", (await gateway.get("/.well-known/jwks.json")).body);
});

it("a receipt holds the terms, the approver and the provider's answer, and verifies offline", async () => {
  const { code, stdout } = await verify([saved("api.json", { receipt }), "--keys", keys, "--json"]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    valid: true,
    iat: expect.any(Number),
    refund: { id: refund.id, amountMinor: 2500, currency: "usd", status: "succeeded" },
    approvedBy: [expect.stringMatching(/^usr_/)],
    events: refund.events,
  });
  const fromConsole = saved(
    "console.jws",
    `\ufeff${(await gateway.open(`/admin/refunds/${refund.id}/receipt`)).html}\r\n`,
  );
  expect((await verify([fromConsole, "--keys", keys])).stdout).toMatch(/^Valid\.[\s\S]*not the bank's/);
  const forStaff = await verify([fromConsole, "--keys", keys, "--json"]);
  expect(JSON.parse(forStaff.stdout).approvedBy).toEqual(["owner@sample.example"]);
});

it("one changed byte, anywhere, fails", async () => {
  const changedAt = (index, by) =>
    receipt.slice(0, index) + String.fromCharCode(receipt.charCodeAt(index) + by) + receipt.slice(index + 1);
  expect(await verify([saved("changed.jws", changedAt(300, 1)), "--keys", keys])).toMatchObject({
    code: 1,
    stdout: "",
  });

  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  const check = (text) => verifyCommand().parseAsync([saved("changed.jws", text), "--keys", keys], { from: "user" });
  await check(receipt);
  for (let index = 0; index < receipt.length; index++)
    await expect(check(changedAt(index, 1)), `byte ${index}`).rejects.toThrow("not a valid receipt");
  log.mockRestore();
});

it("an old receipt still verifies after the key is rotated, until that key is withdrawn", async () => {
  const online = () => verify([saved("old.jws", receipt)], { REFUNDGATE_URL: gateway.sandbox.url });
  await gateway.sandbox.restartWorker({ vars: { RECEIPT_SECRET: "rotated".repeat(6) } });
  const published = (await gateway.get("/.well-known/jwks.json")).body.keys;
  expect(published.map((key) => Object.keys(key).sort().join())).toEqual(Array(2).fill("alg,crv,kid,kty,use,x"));
  expect((await online()).code).toBe(0);
  await gateway.sandbox.restartWorker({ vars: { RECEIPT_WITHDRAWN_KEYS: published[1].kid } });
  expect((await online()).code).toBe(1);
});

it("the CSV's totals equal the stand-ins' money", async () => {
  const { stripe, clip, clipKey } = gateway.sandbox;
  const paidOut = { USD: 2500 };
  const send = async (paymentId, amountMinor, ending) => {
    const { body } = await gateway.request({ paymentId, amountMinor });
    await gateway.approve(body.id);
    await gateway.until(body.id, ending);
  };
  stripe.laterMs = 500;
  for (const [currency, fault, ending] of [
    ["usd", "reply_lost", "succeeded"],
    ["usd", "fails_later", "failed"],
    ["jpy", "pending", "succeeded"],
    ["kwd", "rate_limited", "succeeded"],
    ["kwd", "pending_forever", "pending"],
    ["mxn", "balance_insufficient", "failed"],
  ]) {
    const { chargeId } = await gateway.pay(50_000, { currency });
    stripe.scriptFaults(chargeId, [fault]);
    await send(chargeId, 18_600, ending);
    const settled = stripe.refundsOf(chargeId).filter(({ status }) => status === "succeeded");
    paidOut[currency.toUpperCase()] = settled.reduce(
      (sum, { amount }) => sum + amount,
      paidOut[currency.toUpperCase()] ?? 0,
    );
  }
  const { transactionId } = clip.createPayment(clipKey, { amountMinor: 9000 });
  await send(transactionId, 8010, "succeeded");
  paidOut.MXN += clip.refundsOf(transactionId)[0].amountMinor;

  const rows = Papa.parse((await gateway.open(`${gateway.base}/export.csv`)).html, {
    header: true,
    skipEmptyLines: true,
  }).data;
  const totals = {};
  for (const { currency, amount_minor } of rows) totals[currency] = (totals[currency] ?? 0) + Number(amount_minor);
  expect(totals).toEqual(paidOut);
  expect(rows.map(({ amount }) => amount)).toEqual([
    "25.00",
    "186.00",
    "186.00",
    "-186.00",
    "18600",
    "18.600",
    "80.10",
  ]);
});

describeWithBrowser("closing a month", () => {
  const signIn = useTabs(gateway);

  it("gives the same figures on the page, in the CSV and at Stripe", async () => {
    const { stripe, db } = gateway.sandbox;
    const send = async (amountMinor, reason, ending, faults = []) => {
      const payment = await gateway.pay(20_000, { name: `Sample ${amountMinor}` });
      stripe.scriptFaults(payment.chargeId, faults);
      const { body } = await gateway.request({ paymentId: payment.id, amountMinor, reason });
      await gateway.approve(body.id);
      return gateway.until(body.id, ending);
    };
    await send(12_345, "damaged", "succeeded");
    await send(4401, "duplicate", "pending", ["pending_forever"]);
    const late = await send(3302, "not_received", "succeeded");
    stripe.setRefundStatus(late.providerRefundId, "failed");
    await gateway.until(late.id, "failed");
    await gateway.decide((await gateway.waiting(999, { reason: "damaged" })).refund.id, "reject");
    const other = await gateway.pay(20_000, { email: "no-name@sample.example" });
    const outside = stripe.refundOutside(other.chargeId, 7703);
    await vi.waitFor(async () => expect(await gateway.count("outside_totals")).toBeGreaterThan(0), 30_000);

    const { results } = await db.prepare("select charge_id from payments where currency = 'usd'").all();
    const atStripe = results.flatMap(({ charge_id }) => stripe.refundsOf(charge_id));
    const sum = (isCounted) => atStripe.filter(isCounted).reduce((total, { amount }) => total + amount, 0);
    const paid = sum(({ status }) => status === "succeeded");
    const failed = sum(({ status }) => status === "failed");
    const here = paid - 7703;
    const lines = {
      "Refunded through Refundgate": here + failed,
      Reversed: -failed,
      "Net through Refundgate": here,
      "Refunded directly in Clip or Stripe": 7703,
      "Total refunded": paid,
      "Pending, not in the total": sum(({ status }) => status === "pending"),
    };
    expect([lines["Pending, not in the total"], failed >= 3302, here >= 12_345]).toEqual([4401, true, true]);

    const tab = await signIn(DESK);
    const { page } = tab;
    const month = localDay(Date.now(), Intl.DateTimeFormat().resolvedOptions().timeZone).slice(0, 7);
    await tab.visit(`${gateway.base}/overview?from=2027-02-30`);
    await tab.sees("From is not a day in the calendar.");
    await page.getByLabel("Month").selectOption(month);
    await tab.press("Show month");
    await page.waitForURL(/month=/);
    const statement = page.locator("section", { hasText: "Statement in USD" });
    await statement.waitFor();
    const shown = (await statement.locator("tbody tr").allInnerTexts()).map((row) => row.split("\t"));
    expect(shown.map(([label, , amount]) => [label, amount])).toEqual(
      Object.entries(lines).map(([label, amount]) => [label, formatMoney(amount, "usd")]),
    );
    expect(await tab.text()).toMatch(/Damaged\s+1\s+1 \(50%\)\s+\$123\.45/);
    expect(await tab.text()).toContain(`${formatMoney(paid, "usd")} refunded in USD`);
    expect(await tab.text()).toContain(`The bars add up to ${formatMoney(here, "usd")}.`);
    await tab.inspect("month");

    const download = async () => {
      const [file] = await Promise.all([page.waitForEvent("download"), tab.press("Download CSV")]);
      const { data } = Papa.parse(readFileSync(await file.path(), "utf8"), { header: true, skipEmptyLines: true });
      const rows = data.filter(({ currency }) => currency === "USD");
      return { rows, total: rows.reduce((total, row) => total + Number(row.amount_minor), 0) };
    };
    await page.getByLabel("Include refunds made directly").uncheck();
    expect((await download()).total).toBe(here);
    await page.getByLabel("Include refunds made directly").check();
    const { rows, total } = await download();
    expect(total).toBe(paid);
    expect(rows.filter(({ source }) => source === "outside")).toMatchObject([
      { amount: "77.03", customer: "no-name@sample.example", provider_refund_id: outside.id },
    ]);

    const [excel] = await Promise.all([page.waitForEvent("download"), tab.press("Download for Excel")]);
    expect(excel.suggestedFilename()).toMatch(/^refunds_test_.*\.xlsx$/);
    const sheet = sheetOf(readFileSync(await excel.path())).filter(({ currency }) => currency === "USD");
    expect(sheet.reduce((total, row) => total + row.amount_minor, 0)).toBe(paid);

    await page.setViewportSize(PHONE.viewport);
    await tab.inspect("month");
    for (const [line, row] of [
      ["Reversed", /Sample 3302\s+-\$33\.02/],
      ["Pending, not in the total", /Sample 4401\s+\$44\.01/],
      ["Total refunded", /no-name@sample\.example\s+\$77\.03/],
    ]) {
      await tab.visit(`${gateway.base}/overview?month=${month}`);
      await statement.getByRole("link", { name: line, exact: true }).click();
      await tab.sees(`${line}, USD`);
      expect(await tab.text()).toMatch(row);
    }
    await tab.inspect("statement-rows");
  });
});
