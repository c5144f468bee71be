/** What the release stored, under the real Worker. These run on today's date, so nothing here depends on it. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createLocalJWKSet, jwtVerify } from "jose";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { reservePort } from "../../src/sandbox/ports.ts";
import { Gateway, useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";
import { WORKSPACE_ID } from "../support/world.ts";
import { ADMIN, APPROVER, CASES, NOTES, VIEWER } from "../upgrade/cases.ts";
import {
  objectValues,
  sandboxFacts,
  shop,
  stored,
  unpackReleasedSandbox,
  withReleasedLedger,
} from "../upgrade/released.ts";

describe("the released ledger, migrated in D1", () => {
  const gateway = useGateway({ seed: false, cronMs: 0, adapt: withReleasedLedger });

  async function expectPage(path, facts) {
    const { status, text } = await gateway.open(path, ADMIN);
    expect(status, text).toBe(200);
    for (const fact of facts) expect(text).toMatch(fact);
  }

  it.each(Object.keys(CASES))("shows staff the facts of the refund %s", async (name) => {
    const { id, refundSeen } = stored[name];
    const { amountDisplay, orderId, customer, providerRefundId = id } = refundSeen;
    const facts = [amountDisplay, orderId, customer.name, customer.email, providerRefundId, NOTES.request];
    await expectPage(`/admin/refunds/${id}`, [...facts, ...(CASES[name].page ?? [])]);
  });

  it.each([
    ["", [stored.unknownAtClip.refundSeen.amountDisplay, /paused/i]],
    ["/attention", [stored.unknownAtClip.refundSeen.amountDisplay]],
    ["/attention?trouble=changed", [stored.failedLate.refundSeen.amountDisplay]],
    ["/members", [ADMIN, APPROVER, VIEWER, "$500.00"]],
    ["/limits", ["$5,000.00", "3,000.00"]],
    ["/agents", ["Sample support agent", "Sample retired agent", "Sample backend"]],
    ["/notices", ["Shop", "Support channel"]],
    ["/audit", ["Revoked access of Sample support agent", "Paused sending", "$900.00"]],
  ])("shows staff the workspace's page %j", (page, facts) => expectPage(`/admin/w/${WORKSPACE_ID}${page}`, facts));

  it("answers its key and not its revoked one", async () => {
    const path = `/v1/refunds/${stored.rejected.id}`;
    expect((await gateway.get(path, shop.keys.agent)).body).toMatchObject({ decisionNote: NOTES.rejection });
    expect((await gateway.get(path, shop.keys.revoked)).status).toBe(401);
  });
});

describe("a released sandbox folder", () => {
  const { seeded, paid, paidByClip, rejected, lostToRestore, receipt, oauth } = sandboxFacts;
  const gateway = new Gateway();
  let stateDir;
  let releasedNotes;

  beforeAll(async () => {
    stateDir = mkdtempSync(join(tmpdir(), "refundgate-upgrade-"));
    const { port, release } = await reservePort(0);
    unpackReleasedSandbox(stateDir, `http://127.0.0.1:${port}`);
    releasedNotes = objectValues(join(stateDir, "storage"), "RefundRequest");
    release();
    await gateway.start({ stateDir, port, cronMs: 0 });
  });
  afterAll(async () => {
    await gateway.sandbox?.close();
    rmSync(stateDir, { recursive: true });
  });

  const paidOut = ({ request }) => gateway.paidOut({ providerPaymentId: request.paymentId });

  it("opens with the same keys, workspace and refunds", async () => {
    expect(gateway.sandbox).toMatchObject(seeded);
    for (const { id, status, request } of [paid, paidByClip, rejected])
      expect((await gateway.request(request)).body).toMatchObject({ id, status, replayed: true });
    expect((await gateway.open(`/admin/refunds/${rejected.id}`)).text).toContain(NOTES.rejection);
    expect((await gateway.open(`/admin/refunds/${seeded.sampleRefundId}`)).text).toContain("Alex Rivera (sample)");
  });

  it("gains an agent that faces customers", async () => {
    const { body } = await gateway.get("/v1/payments", gateway.sandbox.customerAgentKey);
    expect(body.code).toBe("customer_required");
  });

  it("gains a second Stripe account with sample payments", () => {
    expect(gateway.sandbox.stripe.countPayments(gateway.sandbox.secondStripeKey)).toBe(3);
  });

  it("publishes the key of its receipt", async () => {
    const keys = createLocalJWKSet((await gateway.get("/.well-known/jwks.json")).body);
    expect((await jwtVerify(receipt, keys)).payload.sub).toBe(paid.id);
  });

  it("honours an app's access token and its refresh token", async () => {
    async function expectAccess(token) {
      const client = await MCP_CLIENTS["v1 client"](gateway.sandbox.url, token);
      expect((await callTool(client, "list_payments", { query: "55432" })).data).toHaveLength(1);
      await client.close();
    }
    const { access_token, ...grant } = oauth;
    await expectAccess(access_token);
    const body = new URLSearchParams({ grant_type: "refresh_token", ...grant });
    const refreshed = await fetch(`${gateway.sandbox.url}/oauth/token`, { method: "POST", body });
    expect(refreshed.status).toBe(200);
    await expectAccess((await refreshed.json()).access_token);
  });

  async function objectsAtRest() {
    let found;
    await gateway.sandbox.restartWorker({
      whileStopped(storage) {
        const claims = objectValues(storage, "Journal").flatMap(({ key }) => /^sent:(.*)/.exec(key)?.[1] ?? []);
        found = { claims, notes: objectValues(storage, "RefundRequest") };
      },
    });
    return found;
  }

  it("hands the notes of the ledger's refunds to the journal, and removes them", async () => {
    expect(releasedNotes.map(({ text }) => text.includes("(sample)"))).toEqual([true, true, true]);
    await gateway.sandbox.tickCron();
    const walks = gateway.sandbox.db.prepare("select due_at from jobs where kind = 'hand_over'");
    const ended = async () => expect((await walks.all()).results).toEqual([{ due_at: null }, { due_at: null }]);
    await vi.waitFor(ended, { timeout: 30_000 });
    const { claims, notes } = await objectsAtRest();
    expect(claims).toEqual(expect.arrayContaining([paid.id, paidByClip.id]));
    // Objects cannot be listed, so one that the ledger has lost is reached only at its next use.
    expect(notes.filter(({ text }) => !text.includes(lostToRestore.id))).toEqual([]);
  });

  it("finds in an object's storage the send that D1 lost, and then keeps no note at all", async () => {
    const { id, request } = lostToRestore;
    expect((await gateway.request(request)).body).toMatchObject({ id, replayed: true });
    await gateway.sandbox.sendToQueue("REFUND_QUEUE", [{ refundId: id, mayHaveNews: true }]);
    await gateway.until(id, "succeeded");
    expect(paidOut(lostToRestore)).toEqual([5500]);
    expect(await objectsAtRest()).toEqual({ claims: expect.arrayContaining([id]), notes: [] });
  });

  it("refunds the rest of a payment that the release refunded in part", async () => {
    const { body } = await gateway.request({ paymentId: paid.request.paymentId, full: true });
    await gateway.approve(body.id);
    await gateway.until(body.id, "succeeded");
    expect(paidOut(paid)).toEqual([4000, 8000]);
  });
});
