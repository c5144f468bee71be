import { beforeEach, describe, expect, it } from "vitest";
import { jobProblemWords } from "../../src/core/job-problem.ts";
import { lastReadAt } from "../../src/core/payment/payment.ts";
import { HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { withProvider } from "../../src/features/payments/connect.ts";
import { getJobs, importHistory, rereadPayments } from "../../src/features/payments/operations/imports.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { findConnection } from "../../src/features/payments/queries/connections.ts";
import { findPayment } from "../../src/features/payments/queries/search.ts";
import { recordSnapshots } from "../../src/features/payments/record.ts";
import { listAttention } from "../../src/features/review/operations/attention.ts";
import { getInbox } from "../../src/features/review/operations/inbox.ts";
import { claimJob, JOB_LEASE_MS } from "../../src/platform/jobs/queries.ts";
import { sweep } from "../../src/worker/cron.ts";
import { newWorld, refusal } from "../support/workerd.ts";
import { OWNER, STRIPE_CONNECTION, STRIPE_KEY, WORKSPACE_ID, type World } from "../support/world.ts";

const GB = 1e9;
const JO = { name: "Jo Park (sample)", email: "jo@sample.example" };

let world: World;
beforeEach(async () => {
  world = await newWorld();
  world.stripe.webhookMode = "drop";
  await world.sql("update connections set scope = 'account' where provider = 'stripe'");
});

const charge = (more = {}) => world.stripe.createPayment(STRIPE_KEY, { amount: 4000, currency: "usd", ...more });
const charges = (count: number) => Array.from({ length: count }, () => charge());
const record = (providerPaymentId, more = {}) =>
  world.as("agt_recorder", recordPayment, { providerPaymentId, ...more });
const startImport = () => world.as(OWNER, importHistory, { connectionId: STRIPE_CONNECTION, from: "2027-03-01" });
const job = async (kind = "backfill") => (await world.as(OWNER, getJobs)).find((each) => each.kind === kind);
const storedCount = async () => (await world.sql("select count(*) as count from payments"))[0].count;
const scope = { workspaceId: WORKSPACE_ID, connectionIds: [STRIPE_CONNECTION], customer: null };
const stored = async (id) => (await world.services.ledger.run(findPayment(scope, id))).payment;

/** `answer` stands in for Stripe's, and is given a way to get the true one. */
function intercept(path: string, answer) {
  const network = world.network.bind(world);
  world.network = (url, init) =>
    new URL(url).pathname === path ? answer(new URL(url).searchParams, () => network(url, init)) : network(url, init);
}

function editCharges(edit) {
  intercept("/v1/charges", async (_query, ask) => {
    const page = await (await ask()).json();
    page.data.forEach(edit);
    return Response.json(page);
  });
}

const refundsOf = (chargeId: string, count: number) =>
  Array.from({ length: count }, (_, index) => ({
    id: `re_${chargeId}_${index}`,
    object: "refund",
    amount: 1,
    status: "succeeded",
    created: world.now / 1000,
    metadata: {},
  }));

function refuseBatches(isRefused) {
  const batch = world.database.batch.bind(world.database);
  world.database.batch = (statements) =>
    statements.some(isRefused) ? Promise.reject(new Error("D1_ERROR: something new")) : batch(statements);
  return () => {
    world.database.batch = batch;
  };
}

describe("a page that fails", () => {
  it("is stored in parts if it would make a value over 2 MB", async () => {
    charges(100);
    editCharges((each) => {
      each.amount_refunded = 100;
      each.refunds.data = refundsOf(each.id.padEnd(120, "x"), 100);
    });
    await startImport();
    await world.drain();
    expect(await job()).toMatchObject({ count: 100, dueAt: null, problem: null, leftOut: null });
    const [{ bytes }] = await world.sql("select sum(length(listed_refunds)) as bytes from payments");
    expect(bytes).toBeGreaterThan(2e6);
  });

  it("shrinks and backs off while Stripe times out, and says why", async () => {
    charges(12);
    const asked = [];
    const startedAt = world.now;
    intercept("/v1/charges", (query, ask) => {
      const limit = Number(query.get("limit"));
      if (query.has("created[gte]")) asked.push([limit, (world.now - startedAt) / MINUTE_MS]);
      return limit > 10 ? Promise.reject(new DOMException("Timed out", "TimeoutError")) : ask();
    });
    await startImport();
    await world.drain();
    expect(jobProblemWords((await job()).problem)).toContain("Stripe could not be reached");
    await world.pass(5 * MINUTE_MS);
    expect([...new Map(asked)]).toEqual([
      [100, 0],
      [25, 1],
      [6, 2],
      [7, 2],
    ]);
    expect(await job()).toMatchObject({ count: 12, dueAt: null, problem: null });
  });

  it("waits twice as long each time, up to ten minutes", async () => {
    intercept("/v1/charges", () => Promise.reject(new Error("down")));
    await startImport();
    const waits = [];
    for (let tries = 0; tries < 7; tries++) {
      await sweep(world.services);
      await world.drain();
      const { dueAt } = await job();
      waits.push((dueAt - world.now) / MINUTE_MS);
      world.now = dueAt;
    }
    expect(waits).toEqual([0.5, 1, 2, 4, 8, 10, 10]);
  });

  it("shows a try that died without a word", async () => {
    await startImport();
    const key = { connectionId: STRIPE_CONNECTION, kind: "backfill" } as const;
    const claim = () => world.services.ledger.run(claimJob(key, world.now));
    expect((await claim()).problem).toBeNull();
    world.now += JOB_LEASE_MS - 1;
    expect(await claim()).toBeNull();
    world.now += 1;
    expect(await claim()).toMatchObject({ tries: 2, problem: { code: "interrupted" } });
  });

  it("shows a sentence that an earlier release stored", async () => {
    await world.sql("update jobs set problem = 'Stripe answered 500: sorry'");
    expect(jobProblemWords((await job("catch_up")).problem)).toBe("Stripe answered 500: sorry");
  });

  it("shows any error, then leaves out the one payment that D1 always refuses", async () => {
    const { paymentIntentId: bad } = charges(5)[2];
    refuseBatches(({ sql, values }) => sql.startsWith('insert into "payments"') && values.join().includes(bad));
    await startImport();
    await world.drain();
    expect(jobProblemWords((await job()).problem)).toContain("something new");
    await world.pass(HOUR_MS);
    expect(await job()).toMatchObject({ count: 4, dueAt: null, problem: null, leftOut: { count: 1, ids: [bad] } });
    expect(await storedCount()).toBe(4);
  });

  it("leaves nothing out while no commit at all succeeds", async () => {
    charges(3);
    await startImport();
    const mend = refuseBatches(({ sql }) => sql.startsWith('insert into "ledger_head"'));
    for (let tries = 0; tries < 7; tries++) {
      world.queue.push({
        body: { type: "job", connectionId: STRIPE_CONNECTION, kind: "backfill" },
        attempts: 1,
        at: 0,
      });
      await world.deliver(world.queue.pop());
      world.now = (await job()).dueAt;
    }
    expect(await job()).toMatchObject({ tries: 7, leftOut: null });
    mend();
    await world.pass(HOUR_MS);
    expect(await job()).toMatchObject({ count: 3, dueAt: null, leftOut: null });
  });

  it("leaves out a payment whose refunds have no end", async () => {
    const { chargeId } = charges(3)[1];
    editCharges((each) => {
      each.refunds.has_more = each.id === chargeId;
    });
    intercept("/v1/refunds", async () =>
      Response.json({ object: "list", has_more: true, data: refundsOf(chargeId, 1) }),
    );
    await startImport();
    await world.drain();
    expect(await job()).toMatchObject({ count: 2, dueAt: null, leftOut: { count: 1, ids: [chargeId] } });
  });

  it("takes a payment off a sync's list once it is read, and all of them after an import", async () => {
    const sync = async () => {
      world.now += HOUR_MS;
      await sweep(world.services);
      await world.drain();
      return (await job("catch_up")).leftOut;
    };
    await world.startSyncs();
    await sync();
    world.now += 30 * MINUTE_MS;
    const { chargeId, paymentIntentId } = charges(11)[5];
    let isEndless = true;
    editCharges((each) => {
      each.refunds.has_more = isEndless;
    });
    intercept("/v1/refunds", async () =>
      Response.json({ object: "list", has_more: true, data: refundsOf(chargeId, 1) }),
    );
    expect(await sync()).toMatchObject({ count: 11, ids: expect.arrayContaining([chargeId]) });
    isEndless = false;
    expect(await sync()).toMatchObject({ count: 11 });

    await record(paymentIntentId);
    expect(await sync()).toMatchObject({ count: 10, ids: expect.not.arrayContaining([chargeId]) });
    await world.as(OWNER, importHistory, { connectionId: STRIPE_CONNECTION, from: new Date(world.now).toISOString() });
    await world.drain();
    expect(await sync()).toMatchObject({ count: 10 });
    await startImport();
    await world.drain();
    expect(await sync()).toBeNull();
  });
});

describe.each(["database", "journal"])("when the %s is filling", (store) => {
  let journalBytes = 0;
  function fill(bytes: number) {
    if (store === "database") world.database.limits.extraBytes = bytes;
    else journalBytes = bytes;
  }
  beforeEach(() => {
    journalBytes = 0;
    const journal = world.journal();
    const status = journal.status.bind(journal);
    journal.status = async () => ({ ...(await status()), bytes: journalBytes });
  });

  it("the import of history waits, an owner is told, and it goes on when there is room", async () => {
    charges(3);
    fill(7 * GB);
    await startImport();
    await world.drain();
    expect(await storedCount()).toBe(0);
    expect(jobProblemWords((await job()).problem)).toContain(
      `The ${store} holds 7.0 GB of its 10 GB. Imports of older`,
    );
    for (const page of [getInbox, listAttention])
      expect((await world.as(OWNER, page)).shortage).toMatchObject({ store });

    fill(6.9 * GB);
    await world.pass(11 * MINUTE_MS);
    expect(await job()).toMatchObject({ count: 3, dueAt: null, problem: null });
    expect((await world.as(OWNER, getInbox)).shortage).toBeNull();
  });

  it("new payments stop later, refunds go on, and none is missed", async () => {
    world.stripe.webhookMode = "normal";
    await world.startSyncs();
    fill(8.4 * GB);
    charge();
    await world.drain();
    expect(await storedCount()).toBe(1);

    fill(8.5 * GB);
    const [{ paymentIntentId }] = charges(2);
    await sweep(world.services);
    await world.pass(HOUR_MS);
    expect(await storedCount()).toBe(1);
    expect(jobProblemWords((await job("catch_up")).problem)).toContain("All imports are waiting");
    await world.approve((await world.request(paymentIntentId, 500)).id);
    await world.drain();
    expect(world.paidOut(paymentIntentId)).toEqual([500]);

    fill(0);
    await world.pass(11 * MINUTE_MS);
    expect(await storedCount()).toBe(3);
  });
});

describe("reading a payment again", () => {
  const journal = () => JSON.stringify(world.journalBatches());

  it("adds nothing to the journal if it is unchanged, and still shows when it was read", async () => {
    const { paymentIntentId: id } = charge({ customer: JO, invoice: { number: "A-1" } });
    world.stripe.refundOutside(id, 100);
    await record(id);
    const clipId = await world.payWithClip();
    await world.as(OWNER, rereadPayments, { connectionId: STRIPE_CONNECTION });
    const before = journal();
    world.now += HOUR_MS;
    await world.drain();
    expect(await job("reread")).toMatchObject({ count: 1, dueAt: null });
    for (const each of [id, clipId]) expect(await record(each)).toMatchObject({ isNew: false });
    expect(journal()).toBe(before);
    expect(lastReadAt(await stored(id))).toBe(world.now);

    world.stripe.refundOutside(id, 200);
    await record(id);
    expect(journal()).not.toBe(before);
    expect((await stored(id)).refundedMinor).toBe(300);
  });

  it("still outranks an older read that arrives later", async () => {
    const id = await world.pay();
    const connection = await world.services.ledger.run(findConnection(STRIPE_CONNECTION));
    const snapshot = await withProvider(world.services, connection, (provider) => provider.readPayment(id));
    world.now += MINUTE_MS;
    await record(id);
    await recordSnapshots(world.services, [{ ...snapshot, capturedMinor: 1 }], { connection, readAt: world.now - 1 });
    expect((await stored(id)).amountMinor).toBe(10_000);
  });

  it("does not answer 'no change' from a restored ledger", async () => {
    const id = await world.pay();
    await record(id, { orderId: "A" });
    const point = await world.snapshot();
    await record(id, { orderId: "B" });
    await world.restore(point);
    await expect(record(id, { orderId: "A" })).rejects.toMatchObject(refusal("busy"));
  });
});
