import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Papa from "papaparse";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { verifyCommand } from "../../src/cli/verify.ts";
import { useGateway } from "../support/gateway.ts";

const gateway = useGateway();
const folder = mkdtempSync(join(tmpdir(), "receipts-"));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name, content) {
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return join(folder, name);
}

const verify = (args, env = {}) =>
  new Promise((done) =>
    execFile(process.execPath, ["src/cli/main.ts", "verify", ...args], { env }, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, stderr }),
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
