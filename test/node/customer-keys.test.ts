/** A customer's refund history past every cap and through erasure, and the repair of keys that an older release stored. */
import { beforeEach, describe, expect, it } from "vitest";
import { digestOf } from "../../src/core/ids.ts";
import { markOf } from "../../src/core/payment/erasure.ts";
import { isWhole, MAX_PAYMENTS_PER_KEY, MAX_REFUNDS_READ } from "../../src/core/refund/refund-history.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { eraseCustomer, saveRetention } from "../../src/features/privacy/operations/erasure.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { sweep } from "../../src/worker/cron.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, STRIPE_CONNECTION, STRIPE_KEY, WORKSPACE_ID, World } from "../support/world.ts";

const JO = { email: "jo@sample.example", card: { name: "jo" } };
let world: World;
let orders: number;

async function allowRules() {
  await world.as(OWNER, addLimit, { amountMinor: 5_000_000, currency: "usd", period: "day" });
  await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000 });
}

beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  orders = 0;
  await allowRules();
});

/** Each has its own price, so that none looks like a double charge. */
const buy = (payer = JO, daysAgo = 0) =>
  world.pay(4000 + orders++, { ...payer, created: world.now - daysAgo * DAY_MS });
const erase = (customer = JO.email, services = world.services) =>
  world.as("agt_recorder", eraseCustomer, { customer }, services);
const because = async (id) => (await world.as(OWNER, getReview, { id })).ruling.because;

async function refund(payment) {
  const { id } = await world.request(payment, 4000);
  await world.drain();
  return { id, status: await world.status(id) };
}

async function tick(ms = MINUTE_MS) {
  world.now += ms;
  await sweep(world.services);
  await world.drain();
}

describe("a long history", () => {
  it("pays two of the oldest 40 of 140 payments by rule", async () => {
    const payments = [];
    for (let made = 0; made < 140; made++) payments.push(await buy(JO, 80 - made / 2));
    const statuses = [];
    for (const payment of payments.slice(0, 40)) statuses.push((await refund(payment)).status);
    expect(statuses).toEqual([...Array(2).fill("succeeded"), ...Array(38).fill("awaiting_approval")]);
  });

  it.each([
    [MAX_PAYMENTS_PER_KEY, "succeeded", undefined],
    [MAX_PAYMENTS_PER_KEY + 1, "awaiting_approval", "history_unread"],
  ])("of %i payments ends as %s", async (count, status, reason) => {
    const payment = await buy();
    const copies = `with recursive n(i) as (select 2 union all select i + 1 from n where i < ${count})`;
    await world.sql(`${copies} insert into payment_keys select 'pay_' || i, '[]', index_version from n, payment_keys`);
    await world.sql(
      `${copies} insert into customer_keys select workspace_id, key, i, 'pay_' || i from n, customer_keys`,
    );
    const asked = await refund(payment);
    expect(asked.status).toBe(status);
    if (reason) expect(await because(asked.id)).toBe(reason);
  });

  it("is not whole if all the refunds that were read are recent, and there may be more", () => {
    const of = (times) => ({ ours: times.map((createdAt) => ({ createdAt })), erasedAt: [], lacksPayments: false });
    const recent = Array(MAX_REFUNDS_READ - 1).fill(world.now);
    const histories = [recent, [...recent, world.now], [...recent, world.now - 91 * DAY_MS]].map(of);
    expect(histories.map((history) => isWhole(history, world.now))).toEqual([true, false, true]);
  });
});

describe("the refunds of erased payments", () => {
  it("send the third to a person, with an erasure after each", async () => {
    for (let count = 0; count < 2; count++) {
      expect((await refund(await buy())).status).toBe("succeeded");
      await erase();
      world.now += HOUR_MS;
    }
    const third = await refund(await buy());
    expect([third.status, await because(third.id)]).toEqual(["awaiting_approval", "history"]);
    const sameCard = await refund(await buy({ ...JO, email: "alias@sample.example" }));
    const stranger = await refund(await buy({ email: "kim@sample.example", card: { name: "kim" } }));
    expect([sameCard.status, stranger.status]).toEqual(["awaiting_approval", "succeeded"]);
  });

  it("count through retention and a restore, name no payment, and go after 90 days", async () => {
    await world.as(OWNER, saveRetention, { retentionDays: 30 });
    await refund(await buy());
    world.stripe.refundOutside(await buy(), 100);
    await world.drain();
    const before = await world.snapshot();
    await tick(32 * DAY_MS);
    const kept = await world.sql("select * from erased_refunds");
    expect(await world.sql("select * from customer_keys")).toEqual([]);
    expect(kept.map(({ day_ends_at }) => day_ends_at)).toEqual(Array(4).fill(Date.parse("2027-03-11")));
    expect(JSON.stringify(kept)).not.toMatch(/pay_|rf_|sample/);

    await world.restore(before);
    await tick(0);
    expect(await world.sql("select * from erased_refunds")).toEqual(kept);
    expect((await refund(await buy())).status).toBe("awaiting_approval");
    await tick(58 * DAY_MS);
    expect(await world.sql("select * from erased_refunds")).toEqual(kept);
    await tick(9 * HOUR_MS);
    expect(await world.sql("select * from erased_refunds")).toEqual([]);
    expect((await refund(await buy())).status).toBe("succeeded");
  });

  it("include one that is paid while the erasure is being prepared", async () => {
    await refund(await buy());
    let waiting = await buy();
    const commit = async (proposal) => {
      if (waiting) await refund(waiting);
      waiting = null;
      return world.journal().commit(proposal);
    };
    await erase(JO.email, { ...world.services, journal: () => ({ commit }) });
    world.now += HOUR_MS;
    expect((await refund(await buy())).status).toBe("awaiting_approval");
  });

  it("include those of payments that are imported already erased", async () => {
    const older = [1, 2].map(() => world.stripe.createPayment(STRIPE_KEY, { ...JO, amount: 900, currency: "usd" }));
    await erase();
    for (const { paymentIntentId } of older) {
      world.stripe.refundOutside(paymentIntentId, 100);
      await world.as("agt_recorder", recordPayment, { providerPaymentId: paymentIntentId });
    }
    await tick();
    expect((await refund(await buy())).status).toBe("awaiting_approval");
  });
});

describe("what an older release stored", () => {
  const EMILE = "Émile@x.example";
  const paymentBy = (
    id,
    email,
  ) => `insert into payments (id, workspace_id, connection_id, charge_id, provider_payment_id,
      customer_email, currency, paid_at, is_destination_charge, has_application_fee, amount_minor, disputed, listed_refunds,
      unlisted_minor, outside_refunds_visible, read_at, order_id_is_recorded)
    values ('pay_${id}', '${WORKSPACE_ID}', '${STRIPE_CONNECTION}', 'ch_${id}', 'pi_${id}', '${email}', 'usd', 1, 0, 0, 900, 0, '[]', 0, 1, 1, 0)`;
  const termOf = (id, term) => `insert into payment_terms values ('${WORKSPACE_ID}', '${term}', 1, 'pay_${id}')`;
  const firstRelease = (id) => [paymentBy(id, EMILE), termOf(id, "emile@x.example")];
  const hasTrace = async () => /mile@/.test(JSON.stringify([await world.snapshot(), [...world.journalStorage]]));

  /** The first release's payment, stored once this migration has run. */
  async function upgradeWith(migration, statements = firstRelease("old")) {
    const database = new SqliteDatabase({ [migration]: statements.join(";") });
    world = new World(database);
    const migrated = (await world.snapshot()).filter(({ name }) => /^(payment|customer)/.test(name));
    await world.setUp();
    await world.restore(migrated);
    await allowRules();
  }

  const MOMENTS = ["0000_ledger.sql", "0013_due.sql", "0015_customer_keys.sql"];

  it.each(MOMENTS)("after %s is erased whole, even before any sweep", async (migration) => {
    await upgradeWith(migration);
    expect(await erase("émile@x.example")).toEqual({ payments: 1, refunds: 0 });
    expect(await hasTrace()).toBe(false);
  });

  it.each(MOMENTS)("after %s holds rules back until the sweep has given it its key", async (migration) => {
    await upgradeWith(migration);
    const held = await refund(await buy());
    expect([held.status, await because(held.id)]).toEqual(["awaiting_approval", "history_unread"]);
    await tick();
    expect(await world.sql("select key from customer_keys where payment_id = 'pay_old'")).toEqual([
      { key: "@émile@x.example" },
    ]);
    expect((await refund(await buy())).status).toBe("succeeded");
  });

  it("needs no repair if its address is plain, unless it was recorded during an upgrade", async () => {
    for (const [migration, status] of [
      ["0000_ledger.sql", "succeeded"],
      ["0013_due.sql", "awaiting_approval"],
    ]) {
      await upgradeWith(migration, [paymentBy("old", "Kim@x.example")]);
      expect((await refund(await buy())).status).toBe(status);
      expect(await erase("kim@x.example")).toEqual({ payments: 1, refunds: 0 });
    }
  });

  it("is erased by the repair if an earlier erasure missed it", async () => {
    await upgradeWith("0000_ledger.sql");
    const [{ salt }] = await world.sql("select salt from workspaces");
    const storedHash = digestOf(salt, "erased", "\t@émile@x.example");
    expect(markOf(salt, "@émile@x.example")).toBe(storedHash);
    await world.sql("insert into erasure_marks values (?, ?, ?)", STRIPE_CONNECTION, storedHash, world.now);
    await tick();
    await tick();
    expect(await hasTrace()).toBe(false);
  });

  it("loses its keys when the second release rewrites its terms, and gets them back", async () => {
    await refund(await buy());
    await refund(await buy());
    for (const { payment_id, terms } of await world.sql("delete from payment_keys returning *"))
      await world.sql("insert into payment_keys (payment_id, terms) values (?, ?)", payment_id, terms);
    expect(await world.sql("select * from customer_keys")).toEqual([]);
    const third = await refund(await buy());
    expect([third.status, await because(third.id)]).toEqual(["awaiting_approval", "history_unread"]);
    await tick();
    expect(await because(third.id)).toBe("history");
  });
});
