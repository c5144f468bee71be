/** The sandbox's real D1 file is put back. The objects, KV and the providers stay ahead, and nobody follows a runbook. */
import { createHash } from "node:crypto";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { beforeAll, beforeEach, describe, expect, it, vi } from "vitest";
import { hiddenFields, useGateway } from "../support/gateway.ts";

// With no cron, each test's own first call is the one that meets the old ledger.
const gateway = useGateway({ cronMs: 0 });
const SECOND = "second@sample.example";
const RECOVERY = "/admin/recovery";
let storageFolder;

function copyLedger(from, to) {
  return gateway.sandbox.restartWorker({
    whileStopped(storage) {
      storageFolder = storage;
      rmSync(join(storage, to), { recursive: true, force: true });
      cpSync(join(storage, from), join(storage, to), { recursive: true });
    },
  });
}

/** workerd keeps an alarm's row until its handler has ended. */
function journalAlarms() {
  const file = join(storageFolder, "do", "refundgate-Journal", "metadata.sqlite");
  const database = new DatabaseSync(file, { readOnly: true });
  try {
    return database.prepare("select actor_id from _cf_ALARM").all();
  } finally {
    database.close();
  }
}

/** Answers the preview, which is shown if the currency has had requests. */
async function saveRule(currency, tiers) {
  const action = `${gateway.base}/rules/${currency}`;
  let answer = await gateway.submit(`${gateway.base}/rules`, action, { ...tiers, agentIds: gateway.sandbox.agentId });
  if (answer.status === 200) answer = await gateway.post(action, hiddenFields(answer.html, action));
  expect(answer.status, answer.text).toBe(303);
}

async function save(page, action, fields?) {
  const { status, text } = await gateway.submit(gateway.base + page, gateway.base + action, fields);
  expect(status, text).toBe(303);
}

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 40 });

/** Repeats a call while it is told to, as a client would. */
const whenNotBusy = (call) =>
  eventually(async () => {
    const answer = await call();
    expect(answer.body.code).not.toBe("busy");
    return answer;
  });

/** Not /health, which would itself set off the replay. */
const replayed = () => eventually(async () => expect(await gateway.count("refunds")).toBe(refundCount));

async function oauth(path, body) {
  const headers = body instanceof URLSearchParams ? {} : { "Content-Type": "application/json" };
  const response = await fetch(`${gateway.sandbox.url}/oauth/${path}`, { method: "POST", headers, body });
  return { status: response.status, body: await response.json() };
}

async function grantAccess() {
  const [redirect_uri, code_verifier] = ["http://127.0.0.1:3118/callback", "v".repeat(50)];
  const registration = { client_name: "App", redirect_uris: [redirect_uri], token_endpoint_auth_method: "none" };
  const { client_id } = (await oauth("register", JSON.stringify(registration))).body;
  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const asked = { client_id, redirect_uri, response_type: "code", code_challenge, code_challenge_method: "S256" };
  const consent = `/admin/oauth/authorize?${new URLSearchParams(asked)}`;
  const formToken = /name="formToken" value="(\w+)"/.exec((await gateway.open(consent)).html)[1];
  const { workspaceId, agentId } = gateway.sandbox;
  const allowed = await gateway.post(consent, { formToken, agent: `${workspaceId}/${agentId}` });
  const code = new URL(allowed.headers.get("Location")).searchParams.get("code");
  const exchange = { client_id, redirect_uri, grant_type: "authorization_code", code, code_verifier };
  return { client_id, refresh_token: (await oauth("token", new URLSearchParams(exchange))).body.refresh_token };
}

let stopped, twoVotes, approval, clipId, revoked, grant, refundCount;

beforeAll(async () => {
  const { sandbox } = gateway;
  // A webhook that a restart cut off comes again seconds later, and could meet the old ledger first.
  sandbox.stripe.webhookMode = "drop";
  await sandbox.restartWorker({ vars: { SENDS_PAUSED: "true" } });
  await save("/members", "/members", { email: SECOND, role: "approver" });
  await save("/limits", "/limits", { amount: "50", currency: "mxn", period: "day" });
  await saveRule("usd", { byRuleUpTo: "50", twoApproversAbove: "80" });
  await saveRule("mxn", { byRuleUpTo: "50" });
  [twoVotes, approval] = [await gateway.waiting(9000), await gateway.waiting(6000)];
  await gateway.approve(twoVotes.refund.id, SECOND);
  twoVotes.action = `/admin/refunds/${twoVotes.refund.id}/approve`;
  twoVotes.form = hiddenFields((await gateway.open(`/admin/refunds/${twoVotes.refund.id}`)).html, twoVotes.action);
  await gateway.approve(approval.refund.id);
  clipId = sandbox.clip.createPayment(sandbox.clipKey, { amountMinor: 20_000 }).transactionId;
  await gateway.call("POST", "/v1/payments", { providerPaymentId: clipId }, sandbox.recorderKey);
  revoked = await gateway.addAgent();
  const payment = await gateway.pay();

  await copyLedger("d1", "backup");

  stopped = { payment, request: { paymentId: payment.id, amountMinor: 2500, requestKey: "stopped" } };
  for (const { id } of [(await gateway.request(stopped.request)).body, approval.refund])
    expect((await gateway.call("POST", `/v1/refunds/${id}/cancel`, {})).body.status).toBe("canceled");
  expect((await gateway.decide(twoVotes.refund.id, "reject", { note: "No" })).status).toBe(303);
  await save(`/agents/${revoked.id}`, `/agents/${revoked.id}/revoke`);
  grant = await grantAccess();
  await sandbox.restartWorker({ vars: { SENDS_PAUSED: "" } });
  await gateway.until((await gateway.request({ paymentId: clipId, amountMinor: 5000 })).body.id, "succeeded");
  refundCount = await gateway.count("refunds");
}, 120_000);

describe("after D1 is put back", () => {
  let restores = 0;
  let refundsSinceBackup = 2;

  beforeEach(async () => {
    await copyLedger("backup", "d1");
    restores++;
    expect(await gateway.count("refunds")).toBe(refundCount - refundsSinceBackup);
    return async () => {
      await eventually(async () => expect((await gateway.get("/health")).status).toBe(200));
      // The ledger opens before the journal's alarm ends. One cut off by the next restart runs again, and meets the old ledger first.
      await eventually(() => expect(journalAlarms()).toEqual([]));
    };
  });

  it("the key of a canceled request pays nothing", async () => {
    const { body } = await whenNotBusy(() => gateway.request(stopped.request));
    expect(body).toMatchObject({ status: "canceled", replayed: true });
    expect(gateway.paidOut(stopped.payment)).toEqual([]);
  });

  it("a second vote does not pay what was rejected", async () => {
    const pressed = await gateway.post(twoVotes.action, twoVotes.form);
    // Busy, or already rejected if the replay ended before the console tried again.
    expect([503, 409]).toContain(pressed.status);
    await gateway.until(twoVotes.refund.id, "rejected");
    expect(gateway.paidOut(twoVotes.payment)).toEqual([]);
  });

  it("a Clip refund still counts against the day's limit", async () => {
    const { body } = await whenNotBusy(() => gateway.request({ paymentId: clipId, amountMinor: 5000 }));
    expect(body.status).toBe("awaiting_approval");
    refundCount++;
    refundsSinceBackup++;
    expect((await gateway.open(`/admin/refunds/${body.id}`)).html).toMatch(/The limit of .* has only/);
    expect(gateway.sandbox.clip.refundsOf(clipId)).toHaveLength(1);
  });

  it("a revoked key asks for nothing", async () => {
    const ask = () => gateway.request({ paymentId: stopped.payment.id, amountMinor: 100 }, revoked.key);
    expect((await whenNotBusy(ask)).status).toBe(401);
    expect(gateway.paidOut(stopped.payment)).toEqual([]);
  });

  it("a canceled approval is not sent, though its message comes", async () => {
    const { payment, refund } = approval;
    expect((await gateway.get(`/v1/refunds/${refund.id}`)).body.status).toBe("approved");
    await gateway.sandbox.sendToQueue("REFUND_QUEUE", [{ refundId: refund.id }]);
    await gateway.until(refund.id, "canceled");
    expect(gateway.paidOut(payment)).toEqual([]);
  });

  it("an app is told to refresh later, and its grant outlives the restore", async () => {
    const refresh = () => oauth("token", new URLSearchParams({ grant_type: "refresh_token", ...grant }));
    expect(await refresh()).toMatchObject({ status: 503, body: { error: "temporarily_unavailable" } });
    await gateway.sandbox.tickCron();
    await replayed();
    const { access_token } = await eventually(async () => {
      const { status, body } = await refresh();
      expect(status).toBe(200);
      return body;
    });
    expect((await gateway.call("GET", "/mcp", undefined, access_token)).status).toBe(405);
  });

  it("/health says so until all is back, and the audit log has one line for each restore", async () => {
    const health = await gateway.get("/health");
    expect([health.status, health.body.detail]).toEqual([503, expect.stringContaining("was restored")]);
    await replayed();
    await eventually(async () => {
      const { text } = await gateway.open(`${gateway.base}/audit`);
      expect(text.match(/The database was restored/g)).toHaveLength(restores);
    });
  });
});

it("a ledger that the journal does not know is closed until an owner reconciles it", async () => {
  await copyLedger("backup", "d1");
  await gateway.sandbox.db.exec("update ledger_head set id = 'from elsewhere'");
  const health = await gateway.get("/health");
  expect([health.status, health.body.detail]).toEqual([503, expect.stringContaining("until an owner reconciles")]);
  expect((await gateway.get("/v1/refunds")).body.code).toBe("busy");
  for (const path of ["/admin", gateway.base]) expect((await gateway.open(path)).html).toContain(`href="${RECOVERY}"`);
  expect((await gateway.open(RECOVERY, SECOND)).status).toBe(403);

  const form = hiddenFields((await gateway.open(RECOVERY)).html, RECOVERY);
  const presses = await Promise.all([gateway.post(RECOVERY, form), gateway.post(RECOVERY, form)]);
  expect(presses.map(({ status }) => status)).toEqual([303, 303]);
  expect((await gateway.open(RECOVERY)).text).toContain("agrees with the journal");
  expect((await gateway.get("/health")).status).toBe(200);
  expect((await gateway.open(`${gateway.base}/audit`)).text.match(/Accepted a database/g)).toHaveLength(1);

  await save("/resume", "/unpause");
  await gateway.sandbox.tickCron();
  await gateway.until(approval.refund.id, "awaiting_approval");
  expect(gateway.paidOut(approval.payment)).toEqual([]);

  // The form is still open in another tab.
  await gateway.post(RECOVERY, form);
  await gateway.approve(approval.refund.id);
  await gateway.until(approval.refund.id, "succeeded");
});
