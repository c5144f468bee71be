import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { agentForKey } from "../../src/features/auth/api-keys.ts";
import { importHistory } from "../../src/features/payments/operations/imports.ts";
import { browsePayments, listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { eraseCustomer, erasePayer } from "../../src/features/privacy/operations/erasure.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getReceipt } from "../../src/features/refunds/operations/receipts.ts";
import { cancelRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { refreshPayment } from "../../src/features/refunds/provider-events.ts";
import { requestAsStaff } from "../../src/features/review/operations/staff-refunds.ts";
import { addAgent, saveAgent, setAgentDisabled } from "../../src/features/workspaces/operations/agents.ts";
import { showNewKey } from "../../src/features/workspaces/operations/keys.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { getReadiness } from "../../src/features/workspaces/operations/readiness.ts";
import {
  archive,
  deleteUnused,
  getDeletions,
  previewRemoval,
  restore,
} from "../../src/features/workspaces/operations/removal.ts";
import { getSetup, isTimeZoneFixed } from "../../src/features/workspaces/operations/workspaces.ts";
import { sweep } from "../../src/worker/cron.ts";
import { refusedWith, SPARE, SpareWorld } from "../support/lifecycle.ts";
import { AGENTS, CLIP_CONNECTION, OWNER, STRIPE_CONNECTION, STRIPE_KEY, WORKSPACE_ID } from "../support/world.ts";

const spare = { connectionId: SPARE };
const stripe = { connectionId: STRIPE_CONNECTION };
const ADA = { name: "Ada Sample", email: "ada@sample.example" };

let world: SpareWorld;
beforeEach(async () => {
  world = await SpareWorld.open();
});

const ask = (paymentId) => world.owner(requestAsStaff, { paymentId, amountMinor: 100, requestKey: "staff" });
const useKey = (key) => agentForKey(world.services, { limit: async () => ({ success: true }) }, key);
async function newAgent(connectionIds, workspaceId?) {
  const form = { name: "New", kind: "agent", faces: "staff", connectionIds, once: "one drawing" };
  return world.owner(showNewKey, await world.owner(addAgent, form, workspaceId), workspaceId);
}
const addLimit = (id, connectionId, agentId) =>
  world.sql("insert into limits values (?, ?, 'usd', 'day', 100, ?, ?)", WORKSPACE_ID, id, connectionId, agentId);

describe("deleting", () => {
  it("empties a connection a page at a time, frees its account only then, and is replayed after a restore", async () => {
    const other = await world.newWorkspace();
    const kept = await world.pay();
    const empty = await world.snapshot();
    await world.connect();
    const paid = Array.from({ length: 130 }, () => world.paySpare(ADA));
    world.stripe.refundOutside(paid[0].paymentIntentId, 500);
    await world.load();
    await newAgent([SPARE, STRIPE_CONNECTION]);
    const full = await world.snapshot();
    expect(await world.tablesWith(ADA.email)).toContain("payments");
    expect(await world.sql("select amount_minor from outside_totals")).toEqual([{ amount_minor: 500 }]);
    expect(await world.owner(previewRemoval, spare)).toMatchObject({ payments: 130, hadRequest: false });

    const counted = async () => (await world.owner(browsePayments, { query: ADA.name })).paging.count;
    expect(await counted()).toBe(130);

    await world.owner(deleteUnused, spare);
    await world.deliver(world.queue.shift());
    expect(await world.stored()).toHaveLength(30);
    expect(await counted()).toBe(0);
    expect(await world.owner(getDeletions)).toMatchObject([{ name: "Spare", job: { count: 100 } }]);
    await refusedWith(world.connect(other), "still being deleted");
    // The next page's message is lost.
    world.queue = [];
    await sweep(world.services);
    await world.drain();

    const expectGone = async () => {
      expect(await world.tablesWith(SPARE)).toEqual(["audit", "former_salts"]);
      expect(await world.tablesWith(ADA.email)).toEqual([]);
      expect(await world.sql("select * from outside_refunds")).toEqual([]);
      expect(await world.sql("select provider_payment_id as id from payments")).toEqual([{ id: kept }]);
      for (const table of ["payment_terms", "payment_keys"])
        expect(await world.sql(`select * from ${table} where payment_id not in (select id from payments)`)).toEqual([]);
    };
    await expectGone();
    expect(JSON.stringify([...world.journalStorage])).not.toMatch(/Ada Sample|ada@sample/);
    for (const backup of [full, empty]) {
      await world.restore(backup);
      await sweep(world.services);
      await world.drain();
      await expectGone();
    }

    await world.connect(other);
    await world.load(other);
    const again = await world.stored();
    expect(again.filter((row) => row.workspace_id === other && row.customer_email === ADA.email)).toHaveLength(130);
  });

  it("leaves erased customers erased, through one deleted workspace after another", async () => {
    const first = await world.newWorkspace("First");
    await world.connect(first);
    world.paySpare({ amount: 1000, ...ADA });
    world.paySpare({ amount: 2000, name: "No Address", email: null });
    world.paySpare({ amount: 3000, name: "Bo Sample", email: "bo@sample.example" });
    // Not in an allowed currency, so only Ada's mark can keep it erased.
    world.paySpare({ amount: 4000, currency: "eur", ...ADA });
    await world.load(first);
    await world.as("agt_recorder", eraseCustomer, { customer: ADA.email }, world.services, first);
    await world.owner(erasePayer, { paymentId: (await world.stored())[1].id, payments: 1 }, first);

    let last = first;
    for (const currencies of [["usd"], ["usd", "eur"]]) {
      await world.owner(deleteUnused, {}, last);
      await world.drain();
      last = await world.newWorkspace("First");
      await world.connect(last, { currencies });
      await world.load(last);
    }
    expect((await world.stored()).map((row) => row.customer_name)).toEqual([null, null, "Bo Sample", null]);
  });

  it("leaves of a workspace only its audit log, and lets nothing be added", async () => {
    const id = await world.newWorkspace();
    await world.connect(id);
    world.paySpare(ADA);
    await world.load(id);
    const { key, agent } = await newAgent([SPARE], id);
    const member = { email: "admin@sample.example", role: "admin" };
    await world.owner(saveMember, member, id);
    await refusedWith(world.as(member.email, deleteUnused, {}, world.services, id), "may not do this");
    await refusedWith(world.as(member.email, deleteUnused, spare, world.services, id), "may not do this");

    await world.owner(deleteUnused, {}, id);
    await world.drain();
    expect(await world.tablesWith(id)).toEqual(["audit", "workspaces"]);
    expect(await world.tablesWith(agent.id)).not.toContain("credentials");
    await refusedWith(useKey(key), "not known here");
    await refusedWith(world.owner(saveMember, member, id), "has been deleted");
    await refusedWith(world.owner(restore, {}, id), "has been deleted");
    await refusedWith(world.connect(id), "takes no new connection");
  });

  it("takes what agents wrote in refused requests with a workspace, where nobody could erase it later", async () => {
    const deferred = [];
    world.services.defer = (work) => deferred.push(work);
    const request = { paymentId: "pi_unknown", amountMinor: 100, requestKey: ADA.email };
    await refusedWith(world.as(AGENTS[0], requestRefund, request), "No payment has that id");
    await Promise.all(deferred);
    expect(await world.tablesWith(ADA.email)).toEqual(["audit"]);
    await world.owner(deleteUnused);
    await world.drain();
    expect(await world.tablesWith(ADA.email)).toEqual([]);
  });

  it("takes an agent's or a connection's own limits with it, and no others", async () => {
    const { key, agent } = await newAgent([STRIPE_CONNECTION]);
    await addLimit("of_agent", null, agent.id);
    await addLimit("of_clip", CLIP_CONNECTION, null);
    await addLimit("of_all", null, null);
    await world.approved([], 100);
    await world.owner(deleteUnused, { agentId: agent.id });
    await world.owner(deleteUnused, { connectionId: CLIP_CONNECTION });
    await refusedWith(useKey(key), "not known here");
    await refusedWith(newAgent([STRIPE_CONNECTION]), "has been deleted");
    expect(await world.sql("select id from limits")).toEqual([{ id: "of_all" }]);
  });

  it("is refused after any request, even one that was withdrawn", async () => {
    const { id } = await world.request(await world.pay(), 100);
    await world.as(AGENTS[0], cancelRefund, { id });
    for (const thing of [{}, stripe, { agentId: AGENTS[0] }])
      await refusedWith(world.owner(deleteUnused, thing), "can only be archived");
  });
});

describe.each([
  ["deleting", deleteUnused],
  ["archiving", archive],
])("%s in a race", (_, remove) => {
  const things = [[{}], [stripe], [{ agentId: AGENTS[0] }]];

  it.each(things)("%j loses to a request that commits first", async (thing) => {
    const payment = await world.pay();
    world.justBefore("advancePolicy", () => world.request(payment, 100));
    await refusedWith(world.owner(remove, thing), "Nothing was saved");
    await world.drain();
    expect((await world.owner(listRefunds)).data).toMatchObject([{ status: "awaiting_approval" }]);
  });

  it.each(things)("%j stops a request that was already decided", async (thing) => {
    const payment = await world.pay();
    world.justBefore("insertRefund", () => world.owner(remove, thing));
    await expect(world.request(payment, 100)).rejects.toHaveProperty("refusal");
    expect(await world.sql("select * from refunds")).toEqual([]);
  });

  it("stops a member's request", async () => {
    const payment = await world.pay();
    world.justBefore("insertRefund", () => world.owner(remove, stripe));
    await refusedWith(ask(payment), "no longer in use");
  });

  it.each([
    ["a page of an import", () => world.load()],
    [
      "a provider event",
      ({ chargeId }) => refreshPayment(world.services, { ...spare, chargeId, providerRefundId: null }),
    ],
  ])("stops %s that was already read", async (_name, bringIn) => {
    await world.connect();
    world.justBefore("savePayments", async () => {
      await world.owner(remove, spare);
      await world.drain();
    });
    await bringIn(world.paySpare());
    expect(await world.stored()).toEqual([]);
  });
});

describe("archiving", () => {
  it("waits for open refunds, then takes nothing new, and still hears of a late failure", async () => {
    const other = await world.pay();
    const { id, payment } = await world.approved();
    for (const thing of [{}, stripe, { agentId: AGENTS[0] }])
      await refusedWith(world.owner(archive, thing), "still has an open refund");
    await world.owner(archive, { agentId: AGENTS[1] });
    await world.drain();
    await world.owner(archive, stripe);

    await refusedWith(world.request(other, 100), "no longer in use");
    const { paymentIntentId } = world.stripe.createPayment(STRIPE_KEY, { amount: 500, currency: "usd" });
    await refusedWith(world.as("agt_recorder", recordPayment, { providerPaymentId: paymentIntentId }), "is archived");
    world.stripe.setRefundStatus(world.stripe.refundsOf(payment)[0].id, "failed");
    await world.drain();
    expect((await world.owner(listRefunds)).data).toMatchObject([{ id, status: "failed" }]);

    await world.owner(restore, stripe);
    expect(await world.request(other, 100)).toMatchObject({ status: "awaiting_approval" });
  });

  it("keeps payments and receipts readable, and customers erasable", async () => {
    const paymentId = await world.pay(10_000, ADA);
    const { id } = await world.request(paymentId, 100);
    await world.approve(id);
    await world.drain();
    await world.owner(archive, stripe);

    for (const who of [OWNER, AGENTS[0]]) {
      const payment = await world.as(who, getPayment, { paymentId });
      expect(payment).toMatchObject({ provider: "stripe", refundableMinor: 0, refunds: [{ id }] });
      expect(payment.notRefundableReason).toContain("no longer in use");
      expect((await world.as(who, listPayments)).data).toHaveLength(1);
      expect(await world.as(who, getReceipt, { id })).toHaveProperty("receipt");
    }
    await world.as("agt_recorder", eraseCustomer, { customer: ADA.email });
    expect(await world.tablesWith(ADA.email)).toEqual([]);
  });

  it("is named on the set-up page as the reason that nothing can be refunded", async () => {
    await world.owner(archive);
    const words = (await world.owner(getReadiness)).gaps.map((gap) => gap.words);
    expect(words).toContain("Stripe is archived.");
  });

  it("goes on watching a refund when no webhook comes", async () => {
    const { id, payment } = await world.approved();
    await world.drain();
    await world.owner(archive);
    world.stripe.setRefundStatus(world.stripe.refundsOf(payment)[0].id, "failed");
    world.deliverWebhook = async () => {};
    await world.pass(8 * DAY_MS);
    expect(await world.status(id)).toBe("failed");
  });

  it("keeps an account for its own workspace, and holds its imports until it returns", async () => {
    await world.connect();
    world.paySpare();
    world.now += 1000;
    await world.owner(importHistory, { ...spare, from: "2027-03-01" });
    await world.owner(archive, spare);
    const calls = world.stripe.calls.length;
    await world.pass(HOUR_MS);
    expect(world.stripe.calls).toHaveLength(calls);
    await refusedWith(world.connect(), "restore it instead");
    await refusedWith(world.connect(await world.newWorkspace()), "belongs to one workspace");

    await world.owner(restore, spare);
    await world.pass(HOUR_MS);
    expect(await world.stored()).toHaveLength(1);
  });

  it("frees a place under the cap, which a restore needs again", async () => {
    for (let made = 2; made < 20; made++) await world.addStripeConnection(WORKSPACE_ID, `acct_${made}`, "PROVIDER_X");
    await refusedWith(world.connect(), "at most 20");
    await world.owner(archive, stripe);
    await world.connect();
    await refusedWith(world.owner(restore, stripe), "at most 20");
  });

  it("closes a workspace to its keys, and restores only the connections that went with it", async () => {
    const { key, agent } = await newAgent([STRIPE_CONNECTION, CLIP_CONNECTION]);
    await world.owner(archive, { connectionId: CLIP_CONNECTION });
    await world.owner(saveAgent, { agentId: agent.id, name: "Renamed", connectionIds: [STRIPE_CONNECTION] });
    await world.owner(archive);
    await refusedWith(useKey(key), "workspace is archived");
    await refusedWith(world.owner(restore, stripe), "Restore it first");
    await world.owner(restore);
    expect((await useKey(key)).connections.map(({ id }) => id)).toEqual([STRIPE_CONNECTION]);
    await world.owner(restore, { connectionId: CLIP_CONNECTION });
    expect((await useKey(key)).connections).toHaveLength(2);
  });

  it("takes an agent off the list, and its keys work again only once it is restored and enabled", async () => {
    const { key, agent } = await newAgent([STRIPE_CONNECTION]);
    const agentId = agent.id;
    const enable = () => world.as(OWNER, setAgentDisabled, { agentId, disabled: false });
    await world.owner(archive, { agentId });
    expect((await world.owner(getSetup)).agents.map(({ id }) => id)).not.toContain(agentId);
    await refusedWith(enable(), "is archived");
    await world.owner(restore, { agentId });
    await refusedWith(useKey(key), "disabled");
    await enable();
    expect((await useKey(key)).agent.id).toBe(agentId);
  });
});

it("no step of a removal walks the payments, the refunds or their indexes", async () => {
  await world.connect();
  world.stripe.refundOutside(world.paySpare(ADA).paymentIntentId, 500);
  await world.load();
  const { database } = world;
  const statements = new Map();
  const transact = database.transact.bind(database);
  database.transact = (batch) => {
    for (const { sql, values } of batch) statements.set(sql, values);
    return transact(batch);
  };
  await world.owner(previewRemoval);
  await world.owner(isTimeZoneFixed);
  await world.owner(deleteUnused, spare);
  await world.drain();
  const steps = [...statements].flatMap(([sql, values]) => database.all(`explain query plan ${sql}`, ...values));
  expect(steps.filter(({ detail }) => /^SCAN (refund|payment|outside_|usage|events|audit)/.test(detail))).toEqual([]);
});
