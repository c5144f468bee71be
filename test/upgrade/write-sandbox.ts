/** Uses the release's sandbox as a person would after `npm start`, and saves its state folder. */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NOTES } from "./cases.ts";

const CALLBACK = "http://127.0.0.1:3118/callback";
const VERIFIER = "v".repeat(50);

let sandbox;

async function call(path, body?) {
  const isForm = body instanceof URLSearchParams;
  const headers = path.startsWith("/v1/") ? { Authorization: `Bearer ${sandbox.agentKey}` } : {};
  const response = await fetch(sandbox.url + path, {
    method: body ? "POST" : "GET",
    headers: isForm ? headers : { ...headers, "Content-Type": "application/json" },
    body: isForm ? body : JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return response.json();
}

/** Submits a console form as the owner, and gives the address that it leads to. */
async function submit(page, action, fields) {
  const headers = { Cookie: sandbox.adminCookie, Origin: sandbox.url };
  const html = await (await fetch(sandbox.url + page, { headers })).text();
  const form = html.split("<form").find((part) => part.includes(`action="${action.replaceAll("&", "&amp;")}"`)) ?? html;
  const hidden = [...form.matchAll(/name="(formToken|digest|once)" value="([^"]*)"/g)].map((match) => match.slice(1));
  const body = new URLSearchParams({ ...Object.fromEntries(hidden), ...fields });
  const response = await fetch(sandbox.url + action, { method: "POST", headers, body, redirect: "manual" });
  if (!response.headers.has("Location")) throw new Error(`${action}: ${await response.text()}`);
  return response.headers.get("Location");
}

async function decided(orderId, amountMinor, verb, fields = {}) {
  const [payment] = (await call(`/v1/payments?query=${orderId}`)).data;
  const request = { paymentId: payment.providerPaymentId, amountMinor, requestKey: `order-${orderId}` };
  const { id } = await call("/v1/refunds", request);
  await submit(`/admin/refunds/${id}`, `/admin/refunds/${id}/${verb}`, fields);
  for (let tries = 0; tries < 10; tries++) {
    const { status } = await call(`/v1/refunds/${id}?wait=3`);
    if (status === "succeeded" || status === "rejected") return { id, status, request };
  }
  throw new Error(`The refund of order ${orderId} did not settle.`);
}

async function grantAccess() {
  const registration = { client_name: "Sample app", redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" };
  const { client_id } = await call("/oauth/register", registration);
  const client = { client_id, redirect_uri: CALLBACK };
  const code_challenge = createHash("sha256").update(VERIFIER).digest("base64url");
  const query = new URLSearchParams({
    ...client,
    response_type: "code",
    code_challenge,
    code_challenge_method: "S256",
  });
  const consent = `/admin/oauth/authorize?${query}`;
  const location = await submit(consent, consent, { agent: `${sandbox.workspaceId}/${sandbox.agentId}` });
  const code = new URL(location).searchParams.get("code");
  const exchange = { ...client, grant_type: "authorization_code", code, code_verifier: VERIFIER };
  const { access_token, refresh_token } = await call("/oauth/token", new URLSearchParams(exchange));
  return { client_id, access_token, refresh_token };
}

/** `rejectionField` is what the release's form calls the words for the agent. */
export async function writeSandbox(load, folder, rejectionField) {
  const { startSandbox } = await load("src/sandbox/sandbox");
  const scratch = mkdtempSync(join(tmpdir(), "refundgate-release-"));
  const stateDir = join(scratch, "state");
  const [ledger, backup] = [join(stateDir, "storage/d1"), join(scratch, "d1")];
  const start = () => startSandbox({ stateDir, cronMs: 0, onLog() {} });
  try {
    sandbox = await start();
    const { url, agentKey, recorderKey, workspaceId, sampleRefundId } = sandbox;
    const paid = await decided("55432", 4000, "approve");
    const paidByClip = await decided("77120", 10_050, "approve");
    const rejected = await decided("10440", 1200, "reject", { [rejectionField]: NOTES.rejection });
    const { receipt } = await call(`/v1/refunds/${paid.id}/receipt`);
    const oauth = await grantAccess();
    await sandbox.close();

    // D1 is put back to before this refund, so only a Durable Object and the provider remember it.
    cpSync(ledger, backup, { recursive: true });
    sandbox = await start();
    const lostToRestore = await decided("10502", 5500, "approve");
    await sandbox.close();
    rmSync(ledger, { recursive: true });
    cpSync(backup, ledger, { recursive: true });

    const seeded = { agentKey, recorderKey, workspaceId, sampleRefundId };
    const facts = { writtenAt: Date.now(), url, seeded, paid, paidByClip, rejected, lostToRestore, receipt, oauth };
    writeFileSync(join(folder, "sandbox.json"), `${JSON.stringify(facts, null, 1)}\n`);
    const anonymous = ["--owner=0", "--group=0", "--numeric-owner"];
    execFileSync("tar", ["-czf", join(folder, "sandbox.tar.gz"), ...anonymous, "-C", stateDir, "."]);
  } finally {
    await sandbox?.close();
    rmSync(scratch, { recursive: true });
  }
}
