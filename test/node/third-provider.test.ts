/** A provider that nothing in src/ has heard of works once it is in the list. This one is made up, and lives in memory. */
import { beforeEach, expect, it, vi } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { addConnection } from "../../src/features/workspaces/operations/connections.ts";
import { sweep } from "../../src/worker/cron.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, WORKSPACE_ID, World } from "../support/world.ts";

const { account, sample } = vi.hoisted(() => {
  const account = { refunds: [], reads: [], syncs: [] };
  const sample = {
    label: "Sample Pay",
    limits: {
      timings: { keyLifetimeMs: 0, deferralMs: 0, watchMs: 2 * 86_400_000 },
      refundsPerSecond: () => 4,
      emptyLookupsPerDay: 2,
      shortestPageMs: 0,
      sync: { everyMs: 3_600_000, quietMs: 3_600_000, overlapMs: 0 },
      recheck: null,
    },
    currencies: ["eur"],
    canVerifyAccount: true,
    hasMetadata: false,
    secretAdvice: [],
    permissions: [],
    checkSteps: [],
    chargeIdIsReceiptNumber: false,
    isPaymentId: (text) => text.startsWith("sale_"),
    secretProblem: () => null,
    open: (_connection, _secret, { now }) => ({
      async verifyAccount() {},
      async readPayment(id) {
        account.reads.push({ id, at: now() });
        if (id.startsWith("sale_missing")) return null;
        const refunds = account.refunds.filter(({ chargeId }) => chargeId === id);
        return {
          ...{ chargeId: id, providerPaymentId: id, orderId: null, customerName: null, customerEmail: null },
          ...{ currency: "eur", capturedMinor: 10_000, paidAt: Date.parse("2027-03-01"), obstacle: null },
          ...{ disputed: false, refunds, refundedMinor: refunds.reduce((sum, made) => sum + made.amountMinor, 0) },
        };
      },
      async listPayments() {
        account.syncs.push(now());
        return { items: [], cursor: null };
      },
      async send({ id: refundId, amountMinor }, { chargeId }) {
        const outcome = { state: "succeeded", status: "done", reason: null, balanceTransaction: null };
        const refund = { id: `back_${account.refunds.length}`, refundId, amountMinor, chargeId, ...outcome };
        account.refunds.push(refund);
        return { outcome: "created", refund, answer: { refundId: refund.id } };
      },
      lookUp: async (_refund, providerRefundId) => account.refunds.find(({ id }) => id === providerRefundId) ?? null,
    }),
  };
  return { account, sample };
});

vi.mock("../../src/providers/registry.ts", async (importOriginal) => {
  const registry = await importOriginal();
  registry.PROVIDERS.sample = sample;
  return registry;
});

let world: World;
beforeEach(async () => {
  Object.assign(account, { refunds: [], reads: [], syncs: [] });
  world = await new World(new SqliteDatabase()).setUp();
  world.vars.PROVIDER_SAMPLE = "a sample secret";
  const settings = { name: "Sample", secretName: "PROVIDER_SAMPLE", currencies: ["eur"], scope: "account" };
  const { id } = await world.as(OWNER, addConnection, { provider: "sample", accountId: "shop", ...settings });
  await world.addAgents(WORKSPACE_ID, ["agt_sample", "agt_sample_recorder"], [id]);
});

async function approved(providerPaymentId: string) {
  await world.as("agt_sample_recorder", recordPayment, { providerPaymentId });
  const { id } = await world.request(providerPaymentId, 2500, { agent: "agt_sample" });
  await world.approve(id);
  return id;
}

it("refunds through it once, and watches the refund for its own period", async () => {
  const id = await approved("sale_1");
  await world.drain();
  expect(await world.status(id)).toBe("succeeded");
  expect(account.refunds).toMatchObject([{ refundId: id, chargeId: "sale_1", amountMinor: 2500 }]);

  const isWatched = async () => (await world.sql("select due_at from refunds"))[0].due_at !== null;
  await world.pass(2 * DAY_MS - HOUR_MS);
  expect(await isWatched()).toBe(true);
  await world.pass(2 * HOUR_MS);
  expect(await isWatched()).toBe(false);
  expect(account.refunds).toHaveLength(1);
});

it("sends a backlog at its own pace", async () => {
  for (let count = 0; count < 9; count++) await approved(`sale_${count}`);
  world.queue.length = 0;
  world.now += MINUTE_MS;
  await sweep(world.services);
  const delays = world.queue.filter(({ body }) => body.refundId).map(({ at }) => (at - world.now) / 1000);
  expect(delays).toEqual([0, 0, 0, 0, 1, 1, 1, 1, 2]);
});

it("syncs at its own interval", async () => {
  await world.drain();
  account.syncs.length = 0;
  const start = world.now;
  for (let minutes = 0; minutes <= 130; minutes += 10) {
    world.now = start + minutes * MINUTE_MS;
    await sweep(world.services);
    await world.drain();
  }
  expect(account.syncs.map((at) => (at - start) / MINUTE_MS)).toEqual([0, 60, 120]);
});

it("stops asking about unknown ids at its own allowance", async () => {
  const codes = [];
  for (const id of ["sale_missing1", "sale_missing2", "sale_missing3"])
    codes.push(await world.request(id, 100, { agent: "agt_sample" }).catch(({ refusal }) => refusal.code));
  expect(codes).toEqual(["payment_not_found", "payment_not_found", "rate_limited"]);
  expect(account.reads).toHaveLength(2);
});
