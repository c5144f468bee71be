/** Direct refunds in the console's list, and what only a search may use. All the people are made-up samples. */
import { readFileSync } from "node:fs";
import { beforeAll, expect, it } from "vitest";
import { reindexPayments } from "../../src/features/payments/jobs/reindex.ts";
import { listPayments, recordPayment } from "../../src/features/payments/operations/payments.ts";
import { eraseCustomer } from "../../src/features/privacy/operations/erasure.ts";
import { browseRefunds } from "../../src/features/refunds/operations/lists.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, World } from "../support/world.ts";

let world: World;
let failed;
const amountsOf = ({ refunds }) => refunds.map((each) => (each.direct ?? each).amountMinor);

// Sample Dana has 25 direct refunds of 101 to 125, and after each fifth a request for 205 to 225.
beforeAll(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  for (let made = 1; made <= 25; made++) {
    world.now += 1000;
    const payment = await world.pay(10_000, { name: "Sample Dana" });
    const refund = world.stripe.refundOutside(payment, 100 + made);
    if (made === 2) failed = refund;
    await world.drain();
    world.now += 1000;
    if (made % 5 === 0) await world.request(payment, 200 + made);
  }
  world.stripe.setRefundStatus(failed.id, "failed");
  await world.pay(10_000, { name: "Sample Lee Dana" });
  await world.drain();
});

it.each([{}, { query: "dana" }, { query: "Sample D." }])(
  "%j pages through both kinds, newest first",
  async (filter) => {
    const cursors = [undefined];
    const pages = [];
    do {
      pages.push(await world.as(OWNER, browseRefunds, { ...filter, limit: 7, cursor: cursors.at(-1) }));
      cursors.push(pages.at(-1).paging.next);
    } while (cursors.at(-1));
    const expected = Array.from({ length: 25 }, (_, index) => 25 - index).flatMap((made) =>
      made % 5 === 0 ? [200 + made, 100 + made] : [100 + made],
    );
    expect(pages.flatMap(amountsOf)).toEqual(expected);
    expect(pages.map(({ paging }) => paging.count)).toEqual([30, 30, 30, 30, 30]);
    expect(pages.slice(1).map(({ paging }) => paging.previous)).toEqual(cursors.slice(0, -2));
  },
);

it.each([
  [{ status: "failed" }, 1],
  [{ status: "succeeded", query: "dana" }, 24],
  [{ status: "awaiting_approval" }, 5],
  [{ amountMinor: 101, currency: "usd" }, 1],
  [{ query: "Dana $1.01" }, 1],
  [{ query: "$2.05" }, 1],
  [{ query: "Sample Lee Dana" }, 0],
  [{ currency: "mxn" }, 0],
  [{ agentId: "direct" }, 25],
  [{ agentId: "agt_0" }, 5],
  [{ to: "2020-01-01" }, 0],
])("%j keeps %i", async (filter, count) => {
  const list = await world.as(OWNER, browseRefunds, { ...filter, limit: 100 });
  expect([list.refunds.length, list.paging.count]).toEqual([count, count]);
});

it("finds one by the provider's id", async () => {
  expect(amountsOf(await world.as(OWNER, browseRefunds, { query: failed.id }))).toEqual([102]);
});

it("the migration indexes stored direct refunds as a new one is indexed", async () => {
  const indexed = await world.sql("select * from outside_refund_terms");
  expect(indexed).toHaveLength(2 * 25);
  await world.sql("delete from outside_refund_terms");
  const migration = readFileSync("migrations/0027_direct_refund_search.sql", "utf8");
  await world.sql(/INSERT OR IGNORE[^;]*/.exec(migration)[0]);
  expect(await world.sql("select * from outside_refund_terms")).toEqual(indexed);
});

it("pages through Clip's totals, whose keys repeat, when they share an instant", async () => {
  const other = await new World(new SqliteDatabase()).setUp();
  for (let made = 0; made < 2; made++) {
    const { transactionId } = other.clip.createPayment(other.vars.PROVIDER_CLIP, { amountMinor: 9000 });
    other.clip.refundOutside(transactionId, 1000);
    await other.as("agt_recorder", recordPayment, { providerPaymentId: transactionId });
  }
  const first = await other.as(OWNER, browseRefunds, { limit: 1 });
  const second = await other.as(OWNER, browseRefunds, { limit: 1, cursor: first.paging.next });
  expect([amountsOf(first), amountsOf(second), second.paging.next]).toEqual([[1000], [1000], undefined]);
  expect(first.refunds[0].payment.id).not.toBe(second.refunds[0].payment.id);
});

it("a direct refund is found by the customer's name of today, and by none after an erasure", async () => {
  const other = await new World(new SqliteDatabase()).setUp();
  const email = "dana@sample.example";
  other.stripe.refundOutside(await other.pay(900, { name: "Sample Dana", email }), 100);
  await other.drain();
  const found = async (query) => amountsOf(await other.as(OWNER, browseRefunds, { query }));
  expect([await found("dana"), await found("Dana S."), await found("Dana Q.")]).toEqual([[100], [100], []]);

  // An older release's index is made again by the sweep.
  await other.sql("update payment_keys set index_version = 0");
  await other.sql("update payments set customer_name = 'Sample Robin'");
  await reindexPayments(other.services);
  expect([await found("dana"), await found("robin")]).toEqual([[], [100]]);

  await other.as("agt_recorder", eraseCustomer, { customer: email });
  await other.drain();
  expect(await other.sql("select * from outside_refund_terms")).toEqual([]);
});

it("a payment method's details and the transfer group find a payment, make nobody its owner, and are erased", async () => {
  const other = await new World(new SqliteDatabase()).setUp();
  const email = "owner@sample.example";
  const paypal = { payer_name: "Sample Wallet", payer_email: "wallet@sample.example" };
  const ideal = { verified_name: "Sample Bankier", iban_last4: "5264" };
  const byWallet = await other.pay(100, {
    email,
    method: "paypal",
    methodDetails: paypal,
    transferGroup: "ORDER_9581",
  });
  const byBank = await other.pay(100, { email, method: "ideal", methodDetails: ideal });
  const queries = ["Sample Wallet", paypal.payer_email, "ORDER_9581", "#9581", "bankier", "IBAN ending in 5264"];
  const found = async () => {
    const lists = await Promise.all(queries.map((query) => other.as(OWNER, listPayments, { query })));
    return lists.flatMap(({ data }) => data.map(({ providerPaymentId }) => providerPaymentId));
  };
  expect(await found()).toEqual([byWallet, byWallet, byWallet, byWallet, byBank, byBank]);
  // A customer's access is decided by these keys alone.
  expect(await other.sql("select distinct key from customer_keys")).toEqual([{ key: `@${email}` }]);

  await other.as("agt_recorder", eraseCustomer, { customer: email });
  await other.drain();
  expect(await found()).toEqual([]);
  const rows = await Promise.all(
    ["payments", "payment_terms", "payment_keys"].map((table) => other.sql(`select * from ${table}`)),
  );
  expect(JSON.stringify(rows)).not.toMatch(/wallet|bankier|order_9581|"5264/i);
});
