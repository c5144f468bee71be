/** The ledger is put back, and nobody does anything else. */
import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { agentForKey } from "../../src/features/auth/api-keys.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { cancelRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { reconcile } from "../../src/features/review/operations/recovery.ts";
import { checkRefund, rejectRefund } from "../../src/features/review/operations/review.ts";
import { addAgent, revokeKey } from "../../src/features/workspaces/operations/agents.ts";
import { showNewKey } from "../../src/features/workspaces/operations/keys.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { SCHEMA_VERSION } from "../../src/platform/database/head.ts";
import { commitWrites } from "../../src/platform/journal/commit.ts";
import { sweep } from "../../src/worker/cron.ts";
import { checkHealth } from "../../src/worker/health.ts";
import { justBeforeStep } from "../support/interruptions.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { AGENTS, OWNER, RECEIVER, STRIPE_CONNECTION, type World } from "../support/world.ts";

const NO_LIMITER = { limit: async () => ({ success: true }) };
let world: World;

beforeEach(async () => {
  world = await newWorld();
  Object.assign(world.vars, { ACCESS_TEAM_URL: "https://team.example", ACCESS_AUD: "a", FORM_SECRET: "f".repeat(32) });
  await world.as(OWNER, addLimit, { amountMinor: 50_000, currency: "usd", period: "day" });
  await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000, twoApproversAboveMinor: 8000 });
});

async function cronTick() {
  await sweep(world.services);
  await world.drain();
}

/** All but what a restore may forget. */
async function facts() {
  const tables = await world.snapshot();
  const kept = tables.filter(({ name }) => !["ledger_head", "jobs", "misses", "audit"].includes(name));
  const forgettable = [
    "due_at",
    "waiting_on",
    "tries",
    "checked_at",
    "secret_fingerprint",
    "last_webhook_at",
    "last_used_at",
  ];
  const lasting = (row) => Object.entries(row).filter(([column]) => !forgettable.includes(column));
  return kept.map(({ name, rows }) => [name, rows.map((row) => JSON.stringify(lasting(row))).sort()]);
}

it("every acknowledged write comes back within one cron tick, and staff are told once", async () => {
  const point = await world.snapshot();
  await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
  await world.as(OWNER, saveMember, { email: "second@sample.example", role: "approver" });
  await world.request(await world.pay(10_000, { name: "Jo Park (sample)" }), 2500);
  await world.as(OWNER, rejectRefund, { id: (await world.request(await world.pay(), 6000)).id, note: "No" });
  await world.approve((await world.request(await world.pay(), 9000)).id);
  await world.pass(HOUR_MS);
  const [before, told] = [await facts(), world.received.length];

  await world.restore(point);
  world.keeper = null;
  await cronTick();
  await world.pass(HOUR_MS);
  expect(await facts()).toEqual(before);
  expect([world.posts().length, world.received.length]).toEqual([1, told]);
  const actions = (await world.as(OWNER, getAudit)).entries.map(({ action }) => action);
  expect(actions.filter((action) => action.includes("restored"))).toHaveLength(1);
  expect(actions).toContain("Added second@sample.example");
});

describe("before the cron has noticed", () => {
  it("a canceled key cannot be used to ask again", async () => {
    const payment = await world.pay();
    const point = await world.snapshot();
    const { id } = await world.request(payment, 2500, { requestKey: "once" });
    await world.as(OWNER, cancelRefund, { id });
    await world.restore(point);
    await expect(world.request(payment, 2500, { requestKey: "once" })).rejects.toMatchObject(refusal("busy"));
    await expect(world.as(OWNER, getPayment, { paymentId: payment })).rejects.toMatchObject(refusal("busy"));
    await world.drain();
    expect(await world.request(payment, 2500, { requestKey: "once" })).toMatchObject({ status: "canceled" });
    expect(world.posts()).toEqual([]);
  });

  it("a canceled approval is not sent", async () => {
    const { id } = await world.approved([], 6000);
    const point = await world.snapshot();
    await world.as(OWNER, cancelRefund, { id });
    await world.restore(point);
    world.runners.clear();
    await world.pass(HOUR_MS);
    expect([await world.status(id), world.posts()]).toEqual(["canceled", []]);
  });

  it("a notification that was delivered is not delivered again", async () => {
    await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
    await world.request(await world.pay(), 6000);
    const [point, wakeUps] = [await world.snapshot(), [...world.queue]];
    await world.drain();
    await world.restore(point);
    world.queue.push(...wakeUps);
    await world.pass(HOUR_MS);
    expect(world.received).toHaveLength(1);
  });

  it("a provider's answer is kept until the ledger can take it", async () => {
    const point = await world.snapshot();
    const payment = await world.payWithClip();
    const { id } = await world.request(payment, 2500);
    await world.approve(id);
    const network = world.network.bind(world);
    world.network = async (url, init) => {
      if (init.method === "POST") await world.restore(point);
      world.runners.clear();
      return network(url, init);
    };
    await world.pass(5 * MINUTE_MS);
    expect(await world.status(id)).toBe("succeeded");
  });

  async function newKey() {
    const made = await world.as(OWNER, addAgent, {
      name: "A",
      kind: "agent",
      faces: "staff",
      connectionIds: [STRIPE_CONNECTION],
    });
    const { key, agent } = await world.as(OWNER, showNewKey, made);
    const [{ id: credentialId }] = await world.sql("select id from credentials");
    return { key, credentialId, revoke: () => world.as(OWNER, revokeKey, { agentId: agent.id, credentialId }) };
  }

  it("a revoked key commits nothing when a restore hides the revocation from its second check", async () => {
    const { key, credentialId, revoke } = await newKey();
    const paymentId = await world.pay();
    const actor = await agentForKey(world.services, NO_LIMITER, key);
    await world.drain();
    const point = await world.snapshot();
    await revoke();
    const batch = world.database.batch.bind(world.database);
    world.database.batch = async (statements) => {
      if (!statements.some(({ values }) => values.includes(credentialId))) return batch(statements);
      world.database.batch = batch;
      await world.restore(point);
      const results = await batch(statements);
      await cronTick();
      return results;
    };
    const asked = requestRefund(world.services, actor, { paymentId, requestKey: "k", amountMinor: 100 });
    await expect(asked).rejects.toMatchObject(refusal("unauthorized"));
    expect([world.database.batch, await world.sql("select id from refunds")]).toEqual([batch, []]);
  });

  it("a revoked key that the old ledger lets in commits nothing after the replay", async () => {
    const { key, revoke } = await newKey();
    const paymentId = await world.pay();
    const point = await world.snapshot();
    await revoke();
    await world.restore(point);
    const actor = await agentForKey(world.services, NO_LIMITER, key);
    await cronTick();
    const asked = requestRefund(world.services, actor, { paymentId, requestKey: "k", amountMinor: 100 });
    await expect(asked).rejects.toMatchObject(refusal("unauthorized"));
    await expect(agentForKey(world.services, NO_LIMITER, key)).rejects.toMatchObject(refusal("unauthorized"));
  });
});

it("a restore between a decision and its commit loses neither", async () => {
  const point = await world.snapshot();
  const { id } = await world.request(await world.pay(), 6000);
  justBeforeStep(world, () => world.restore(point));
  await expect(world.approve(id)).rejects.toMatchObject(refusal("busy"));
  await world.drain();
  await world.approve(id);
  await world.drain();
  expect(await world.status(id)).toBe("succeeded");
});

it("what is written together is refused apart: a broken write is an error, and takes no other with it", async () => {
  const limit = (id, amountMinor) =>
    commitWrites(world.services, [["putLimit", "ws", { id, currency: "usd", period: "day", amountMinor }]]);
  const outcomes = await Promise.allSettled([limit("a", 1), limit("b", null), limit("c", 1), limit("d", 1)]);
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled", "fulfilled"]);
  expect(outcomes[1].reason.message).toContain("NOT NULL");
  expect(await world.sql("select count(*) as kept from limits where workspace_id = 'ws'")).toEqual([{ kept: 3 }]);
});

it("a batch that committed unseen is kept when the database is too busy for its second try", async () => {
  const { ledger } = world.services;
  const batch = ledger.batch.bind(ledger);
  const failures = ["Network connection lost", "D1_ERROR: database is locked: SQLITE_BUSY"];
  ledger.batch = async (queries) => {
    const failure = failures.shift();
    if (!failure) return batch(queries);
    if (failures.length > 0) await batch(queries);
    throw new Error(failure);
  };
  await commitWrites(world.services, [["putLimit", "ws", { id: "a", currency: "usd", period: "day", amountMinor: 1 }]]);
  expect(await world.journal().check()).toBeNull();
});

it("the journal keeps 35 days of entries, and what was sent for ever", async () => {
  const { id } = await world.approved([], 6000);
  await world.drain();
  const batches = () => world.journalBatches();
  const written = batches().length;
  world.now += 34 * DAY_MS;
  await world.journal().check();
  expect(batches()).toHaveLength(written);
  world.now += DAY_MS;
  await world.journal().check();
  expect([batches(), world.journalStorage.get(`sent:${id}`)]).toEqual([[], 1]);
});

describe("a ledger that cannot be replayed", () => {
  async function replacedAfterClipSend() {
    const payment = await world.payWithClip();
    const { id } = await world.request(payment, 2500);
    await world.approve(id);
    const point = await world.snapshot();
    world.clip.switches.lookupLagMs = 600_000;
    await world.drain();
    await world.restore(point);
    await world.sql("update ledger_head set id = 'from elsewhere'");
    world.runners.clear();
    await cronTick();
    return { id, payment };
  }

  it("is closed until an owner reconciles it, and then sends nothing twice", async () => {
    const { id, payment } = await replacedAfterClipSend();
    await expect(world.status(id)).rejects.toMatchObject(refusal("busy"));
    await expect(checkHealth(world.services)).rejects.toThrow("until an owner reconciles");
    await expect(reconcile(world.services, "other@sample.example")).rejects.toMatchObject(refusal("forbidden"));

    await reconcile(world.services, OWNER);
    await checkHealth(world.services);
    await world.pass(MINUTE_MS);
    expect(await world.status(id)).toBe("awaiting_approval");
    await world.as(OWNER, unpause);
    await world.as(OWNER, checkRefund, { id });
    await world.approve(id);
    await world.pass(HOUR_MS);
    expect(await world.status(id)).toBe("outcome_unknown");
    expect(world.clip.refundsOf(payment)).toHaveLength(1);
  });

  it("that knows only of an attempt that did not run pays nothing twice, and Check now finds the refund", async () => {
    world.stripe.webhookMode = "drop";
    const { id, payment } = await world.approved(["rate_limited"], 6000);
    await world.drain();
    expect([await world.status(id), world.posts().length]).toEqual(["approved", 1]);
    const point = await world.snapshot();
    await world.pass(10 * MINUTE_MS);
    expect(await world.status(id)).toBe("succeeded");

    await world.restore(point);
    await world.sql("update ledger_head set id = 'from elsewhere'");
    world.runners.clear();
    await reconcile(world.services, OWNER);
    await world.pass(MINUTE_MS);
    expect(await world.status(id)).toBe("awaiting_approval");
    await world.as(OWNER, unpause);
    await expect(world.approve(id)).rejects.toThrow("Only $40.00 is left");
    await world.as(OWNER, checkRefund, { id });
    await world.drain();
    expect([await world.status(id), world.posts().length]).toEqual(["succeeded", 2]);
    expect(world.stripe.refundsOf(payment)).toHaveLength(1);
  });

  it("is adopted by a new journal, which learns what was sent", async () => {
    const { id } = await world.approved([], 6000);
    await world.drain();
    Object.assign(world, { keeper: null, journalStorage: new Map() });
    await cronTick();
    await world.as(OWNER, pause);
    expect(world.journalStorage.get(`sent:${id}`)).toBe(1);
  });

  it("with a schema that is behind is closed until it is migrated, and then replayed", async () => {
    const point = await world.snapshot();
    const { id } = await world.request(await world.pay(), 6000);
    await world.restore(point);
    await world.sql("update ledger_head set schema_version = ?", SCHEMA_VERSION - 1);
    await cronTick();
    await expect(checkHealth(world.services)).rejects.toThrow("migrations");
    await world.sql("update ledger_head set schema_version = ?", SCHEMA_VERSION);
    await cronTick();
    expect(await world.status(id)).toBe("awaiting_approval");
  });
});

it("reconciling does nothing to a ledger that is well", async () => {
  await reconcile(world.services, OWNER);
  const { id } = await world.request(await world.pay(), 100, { agent: AGENTS[1] });
  await world.drain();
  expect(await world.status(id)).toBe("succeeded");
});

it("Check now reads even while paused, says when it could not, and never sends", async () => {
  const { id, payment } = await world.approved([], 6000);
  world.queue.length = 0;
  await world.as(OWNER, checkRefund, { id });
  expect(world.posts()).toEqual([]);
  await world.as(OWNER, pause);
  world.stripe.webhookMode = "drop";
  world.stripe.refundOutside(payment, 1000);
  await world.as(OWNER, checkRefund, { id });
  expect((await world.as(OWNER, getPayment, { paymentId: payment })).refundableMinor).toBe(3000);
  world.stripe.failNextReads(1, 500);
  await expect(world.as(OWNER, checkRefund, { id })).rejects.toThrow("500");
});

it("a payment that was read on a rewound ledger is not written over the replayed one", async () => {
  const payment = await world.payWithClip();
  const point = await world.snapshot();
  await world.approve((await world.request(payment, 6000)).id);
  await world.drain();
  await world.restore(point);
  const journal = world.journal();
  const commit = journal.commit.bind(journal);
  journal.commit = async (proposal) => {
    journal.commit = commit;
    await cronTick();
    return commit(proposal);
  };
  await world.as("agt_recorder", recordPayment, { providerPaymentId: payment });
  expect((await world.as(OWNER, getPayment, { paymentId: payment })).refundableMinor).toBe(4000);
});
