/** What b6ce72d stored, under the real Worker. These run on today's date, so nothing here depends on it. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createLocalJWKSet, jwtVerify } from "jose";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { reservePort } from "../../src/sandbox/ports.ts";
import { Gateway, useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";
import { WORKSPACE_ID } from "../support/world.ts";
import { ADMIN, APPROVER, NOTES, OWNER, VIEWER } from "../upgrade/cases.ts";
import { CASES, LOST_SECRET } from "../upgrade/format-2/cases.ts";
import { FIXTURE, sandboxFacts, shop, withReleasedLedger } from "../upgrade/format-2/released.ts";
import { unpackReleasedSandbox } from "../upgrade/released.ts";

describe("the ledger of format 2, migrated in D1", () => {
  const gateway = useGateway({ seed: false, cronMs: 0, adapt: withReleasedLedger });
  const workspace = `/admin/w/${WORKSPACE_ID}`;

  async function expectPage(path, facts) {
    const { status, text } = await gateway.open(path, ADMIN);
    expect(status, text).toBe(200);
    for (const fact of facts) expect(text).toMatch(fact);
    return text;
  }

  it.each(Object.keys(CASES))("shows staff the facts of the refund %s", async (name) => {
    const { id, refundSeen } = shop.cases[name];
    const { amountDisplay, orderId, customer, providerRefundId = id } = refundSeen;
    const personal = customer?.name ? [customer.name, customer.email, NOTES.request] : [];
    const facts = [amountDisplay, orderId, providerRefundId, ...personal, ...(CASES[name].page ?? [])];
    await expectPage(`/admin/refunds/${id}`, facts);
  });

  it.each([
    ["", [shop.cases.unknownAtClip.refundSeen.amountDisplay, /paused/i]],
    ["/members", [ADMIN, APPROVER, VIEWER, "$500.00"]],
    ["/limits", ["$5,000.00", "3,000.00"]],
    ["/agents", ["Sample support agent", "Sample retired agent", "Sample backend"]],
    ["/notices", ["Shop", "Support channel"]],
    ["/connections", [/Spare\s+Not working/]],
    ["/audit?kind=refusal", ["Sample support agent", "$330.00"]],
  ])("shows staff the workspace's page %j", (page, facts) => expectPage(workspace + page, facts));

  it("says why a connection's import is stuck, besides why its key fails", async () => {
    const { connectionId } = shop.answers.jobs.find(({ problem }) => problem);
    const text = await expectPage(`${workspace}/connections/${connectionId}`, []);
    expect(text.match(new RegExp(`${LOST_SECRET}\\W+is not set`, "g")).length).toBeGreaterThanOrEqual(2);
  });

  it("shows every change in the audit log, in the release's words", async () => {
    const lines = shop.answers.audit.change.map(({ action }) => action.split("'")[0]);
    await expectPage(`${workspace}/audit?kind=change`, [OWNER, "$900.00", ...lines]);
  });

  it("answers its key and not its revoked one", async () => {
    const path = `/v1/refunds/${shop.cases.paid.id}`;
    expect((await gateway.get(path, shop.keys.agent)).body).toMatchObject({ status: "succeeded" });
    expect((await gateway.get(path, shop.keys.revoked)).status).toBe(401);
  });
});

describe("a sandbox folder of format 2, whose D1 was put back", () => {
  const { seeded, paid, paidByClip, rejected, lostToRestore, receipt, oauth } = sandboxFacts;
  const gateway = new Gateway();
  let stateDir;

  beforeAll(async () => {
    stateDir = mkdtempSync(join(tmpdir(), "refundgate-upgrade-"));
    const { port, release } = await reservePort(0);
    unpackReleasedSandbox(stateDir, `http://127.0.0.1:${port}`, FIXTURE);
    release();
    await gateway.start({ stateDir, port, cronMs: 0 });
    await gateway.sandbox.tickCron();
    const isReplayed = async () => expect((await gateway.get(`/v1/refunds/${lostToRestore.id}`)).status).toBe(200);
    await vi.waitFor(isReplayed, { timeout: 20_000 });
  });
  afterAll(async () => {
    await gateway.sandbox?.close();
    rmSync(stateDir, { recursive: true });
  });

  const paidOut = ({ request }) => gateway.paidOut({ providerPaymentId: request.paymentId });

  it("opens with the same keys and refunds, and the one that only its journal held", async () => {
    expect(gateway.sandbox).toMatchObject(seeded);
    for (const { id, status, request } of [paid, paidByClip, rejected, lostToRestore])
      expect((await gateway.request(request)).body).toMatchObject({ id, status, replayed: true });
    expect(paidOut(lostToRestore)).toEqual([5500]);
    expect((await gateway.open(`/admin/refunds/${rejected.id}`)).text).toContain(NOTES.rejection);
  });

  it("publishes the key of its receipt", async () => {
    const keys = createLocalJWKSet((await gateway.get("/.well-known/jwks.json")).body);
    expect((await jwtVerify(receipt, keys)).payload.sub).toBe(paid.id);
  });

  it("honours an app's access token and its refresh token", async () => {
    const { access_token, ...grant } = oauth;
    async function expectAccess(token) {
      const client = await MCP_CLIENTS["v1 client"](gateway.sandbox.url, token);
      expect((await callTool(client, "list_payments", { query: "55432" })).data).toHaveLength(1);
      await client.close();
    }
    await expectAccess(access_token);
    const body = new URLSearchParams({ grant_type: "refresh_token", ...grant });
    const refreshed = await fetch(`${gateway.sandbox.url}/oauth/token`, { method: "POST", body });
    expect(refreshed.status).toBe(200);
    await expectAccess((await refreshed.json()).access_token);
  });

  it("refunds the rest of a payment that the release refunded in part", async () => {
    const { body } = await gateway.request({ paymentId: paid.request.paymentId, full: true });
    await gateway.approve(body.id);
    await gateway.until(body.id, "succeeded");
    expect(paidOut(paid)).toEqual([4000, 8000]);
  });
});
