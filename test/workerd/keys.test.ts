import { beforeEach, describe, expect, it } from "vitest";
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { importHistory } from "../../src/features/payments/operations/imports.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { findConnection } from "../../src/features/payments/queries/connections.ts";
import { checkConnection, saveConnection } from "../../src/features/workspaces/operations/connections.ts";
import { whoami } from "../../src/features/workspaces/operations/whoami.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, CLIP_CONNECTION, OWNER, STRIPE_CONNECTION, STRIPE_KEY, type World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await newWorld();
});

const stored = (id = STRIPE_CONNECTION) => world.services.ledger.run(findConnection(id));
const isWorking = async (id = STRIPE_CONNECTION) =>
  (await world.as(AGENTS[0], whoami)).connections.find((each) => each.id === id).working;
const record = (providerPaymentId) => world.as("agt_recorder", recordPayment, { providerPaymentId });
const check = () => world.as(OWNER, checkConnection, { connectionId: STRIPE_CONNECTION });
const save = () =>
  world.as(OWNER, saveConnection, {
    connectionId: STRIPE_CONNECTION,
    name: "Stripe",
    secretName: "PROVIDER_STRIPE",
    currencies: ["usd"],
  });

const lack = (...lacks) => world.stripe.addKey(STRIPE_KEY, "acct_world", { lacks });

/** Answers the calls that match with a 500, until the returned function is called. */
function fail(pattern) {
  const network = world.network;
  world.network = async (url, init) =>
    pattern.test(url)
      ? Response.json({ error: { type: "api_error" } }, { status: 500 })
      : network.call(world, url, init);
  return () => {
    world.network = network;
  };
}
const NEWER_READS = ["Customers", "Checkout Sessions", "Invoices"];

describe("a Stripe key's permissions", () => {
  it("with only Accounts, it is not saved, and a check shows it as not working", async () => {
    lack("Charges and Refunds", "PaymentIntents", "Disputes", "Events", ...NEWER_READS);
    const detail =
      "The key lacks read access to Charges and Refunds, PaymentIntents, Disputes, Events. Nothing was saved.";
    await expect(save()).rejects.toMatchObject({ refusal: { detail } });
    await check();
    expect(await isWorking()).toBe(false);
  });

  it("without the newer reads, it refunds and is saved, and a check sees them added", async () => {
    lack(...NEWER_READS);
    const { id } = await world.approved();
    await world.drain();
    expect(await world.status(id)).toBe("succeeded");
    expect((await stored()).missingPermissions).toEqual(NEWER_READS);
    await save();
    expect((await stored()).missingPermissions).toHaveLength(3);
    expect(await isWorking()).toBe(true);
    lack();
    await check();
    expect((await stored()).missingPermissions).toEqual([]);
    expect(world.posts()).toHaveLength(1);
  });

  it("one that is taken away is named after the read that it fails", async () => {
    await world.pay();
    lack("PaymentIntents");
    await expect(world.pay()).rejects.toThrow("lacks a permission");
    expect((await stored()).missingPermissions).toEqual(["PaymentIntents"]);
  });

  it("a probe that fails holds up no refund, and is tried again", async () => {
    const mend = fail(/\/v1\/customers/);
    const { id, payment } = await world.approved();
    await world.drain();
    expect(await world.status(id)).toBe("succeeded");
    expect(await stored()).toMatchObject({ secretFingerprint: null, missingPermissions: [], problem: null });
    mend();
    await record(payment);
    expect((await stored()).secretFingerprint).not.toBeNull();
  });

  it("a connected account is checked by its charges", async () => {
    await world.sql("update connections set platform_account_id = 'acct_world', account_id = 'acct_seller'");
    world.vars.PROVIDER_STRIPE = "rk_test_platform";
    world.stripe.addKey("rk_test_platform", "acct_world");
    await expect(check()).rejects.toThrow("cannot act for acct_seller");
    world.stripe.addConnectedAccount("acct_world", "acct_seller");
    await check();
    expect(await isWorking()).toBe(true);
  });

  describe("after a forbidden send", () => {
    let refund;
    beforeEach(async () => {
      world.stripe.addKey(STRIPE_KEY, "acct_world", { canRefund: false });
      refund = await world.approved();
      await world.drain();
    });

    it("no read, check or save clears it, but a send that works does", async () => {
      for (const read of [world.pay.bind(world), check, save]) {
        await read();
        expect(await isWorking()).toBe(false);
      }
      world.stripe.addKey(STRIPE_KEY, "acct_world");
      await world.pass(HOUR_MS);
      expect(world.paidOut(refund.payment)).toEqual([2500]);
      expect(await isWorking()).toBe(true);
    });

    it("a new secret clears it", async () => {
      world.vars.PROVIDER_STRIPE = "rk_test_new";
      world.stripe.addKey("rk_test_new", "acct_world");
      await world.pay();
      expect(await isWorking()).toBe(true);
    });
  });
});

describe("live Clip", () => {
  beforeEach(() => world.useLiveClip());

  it("a revoked key is a broken connection, read after read", async () => {
    const payment = await world.payWithClip();
    world.clip.revokeCredential("key:secret");
    for (const _ of [1, 2]) {
      await expect(record(payment)).rejects.toThrow("does not accept the credential");
      expect(await isWorking(CLIP_CONNECTION)).toBe(false);
    }
  });

  it("an import from three years back loads the year that there is", async () => {
    for (const days of [100, 350, 1]) {
      for (const kind of ["checkout", "terminal"]) world.clip.createPayment("key:secret", { amountMinor: days, kind });
      world.now += days * DAY_MS;
    }
    await world.sql("update connections set scope = 'account'");
    await world.as(OWNER, importHistory, { connectionId: CLIP_CONNECTION, from: "2025-06-01" });
    await world.drain();
    expect(await world.sql("select count(*) as loaded from payments")).toEqual([{ loaded: 4 }]);
    expect(await world.sql("select problem, due_at from jobs where kind = 'backfill'")).toEqual([
      { problem: null, due_at: null },
    ]);
  });
});

it("a payment in UGX is not sent to the owner", async () => {
  await expect(world.pay(5000, { currency: "ugx" })).rejects.toThrow(/^UGX is not supported/);
  await expect(world.pay(5000, { currency: "gbp" })).rejects.toThrow("Ask its owner");
});
