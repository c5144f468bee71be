import { expect, it } from "vitest";
import { listPayments } from "../../src/features/payments/operations/payments.ts";
import { browseRefunds, listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getOverview, listLineRows } from "../../src/features/reports/operations/reports.ts";
import { metered, newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER } from "../support/world.ts";

it("a search reads no more rows when a name and an amount are five times as common, whatever else it asks", async () => {
  const world = await newWorld();
  await world.pay(900, { customer: { name: "Sample Jane" }, card: { last4: "4242" } });
  const [seed] = await world.sql("select * from payments");
  const varied = { id: "'pay_' || i", charge_id: "'ch_' || i", paid_at: "paid_at - i * 1000" };
  const numbers = "with recursive n(i) as (select ?1 union all select i + 1 from n where i < ?2)";
  async function grow(first, last) {
    const columns = Object.keys(seed).map((column) => varied[column] ?? column);
    await world.sql(
      `${numbers} insert into payments select ${columns} from n, payments where id = ?3`,
      ...[first, last, seed.id],
    );
    await world.sql(
      `${numbers} insert into payment_terms
       select workspace_id, term, ${varied.paid_at}, ${varied.id} from n, payment_terms where payment_id = ?3`,
      ...[first, last, seed.id],
    );
  }

  const { services, meter } = metered(world);
  const filters = [
    { query: "Jane", currency: "usd" },
    { query: "Jane", currency: "mxn" },
    { query: "Sample Jane", currency: "mxn", amountMinor: 900 },
    { query: "Jane", last4: "0000" },
    { query: "Jane", last4: "0000", amountMinor: 900 },
    { query: "Jane", to: "2020-01-01" },
    { query: "Lee", currency: "usd" },
    { last4: "4242", currency: "mxn" },
    { amountMinor: 900, currency: "mxn" },
    { amountMinor: 901, currency: "usd" },
  ];
  async function costs() {
    const each = [];
    for (const filter of filters) {
      meter.rowsRead = 0;
      await world.as(AGENTS[0], listPayments, filter, services);
      each.push(meter.rowsRead);
    }
    return each;
  }

  await grow(1, 200);
  const few = await costs();
  await grow(201, 1000);
  expect(await costs()).toEqual(few);
});

it("the Refunds list reads no more rows for payments that have no refund, or for direct refunds that it filters out", async () => {
  const world = await newWorld();
  const jane = { customer: { name: "Jane Sample" } };
  await world.pay(900, jane);
  const [seed] = await world.sql("select * from payments");
  await world.request(await world.pay(900, jane), 100);
  world.stripe.refundOutside(await world.pay(900, jane), 200);
  await world.pay(901, { customer: { name: "Lee Other" } });
  await world.drain();

  const numbers = "with recursive n(i) as (select ?1 union all select i + 1 from n where i < ?2)";
  const varied = { id: "'pay_' || i", charge_id: "'ch_' || i" };
  const columns = Object.keys(seed).map((column) => varied[column] ?? column);
  async function grow(first, last) {
    const copies = [
      `payments select ${columns} from n, payments where id = ?3`,
      "payment_keys select 'pay_' || i, terms, index_version from n, payment_keys where payment_id = ?3",
      "payment_terms select workspace_id, term, paid_at, 'pay_' || i from n, payment_terms where payment_id = ?3",
      `outside_refunds select id, 're_' || i, workspace_id, 300, 'usd', 'succeeded', paid_at, null
       from n, payments where amount_minor = 901 and id <> ?3`,
    ];
    for (const copy of copies) await world.sql(`${numbers} insert into ${copy}`, first, last, seed.id);
  }

  const { services, meter } = metered(world);
  const calls = [
    [browseRefunds, { query: "Jane" }],
    [browseRefunds, { query: "Jane S." }],
    [browseRefunds, { query: "Jane Z." }],
    [browseRefunds, { status: "failed" }],
    [browseRefunds, { status: "awaiting_approval", currency: "usd" }],
    [browseRefunds, { amountMinor: 200, currency: "usd" }],
    [browseRefunds, { currency: "mxn" }],
    [getOverview, {}],
    [listLineRows, { line: "pending", currency: "usd" }],
  ];
  async function costs() {
    const each = [];
    for (const [operation, input] of calls) {
      meter.rowsRead = 0;
      const { refunds } = await world.as(OWNER, operation, input, services);
      each.push({ input, rowsRead: meter.rowsRead, found: refunds?.length });
    }
    return each;
  }

  // The first Overview counts its totals.
  await world.as(OWNER, getOverview);
  await grow(1, 20);
  const few = await costs();
  expect(few.slice(0, 7).map(({ found }) => found)).toEqual([2, 2, 0, 0, 1, 1, 0]);
  await grow(21, 200);
  expect(await costs()).toEqual(few);

  // No index holds a later word's initial, so each of the 203 Janes is checked, but not each of her terms.
  meter.rowsRead = 0;
  await world.as(AGENTS[0], listPayments, { query: "Jane Z." }, services);
  expect(meter.rowsRead).toBeLessThan(3 * 203);

  // The API lists direct refunds in the order of their payments, so it walks the Janes in the index, and only there.
  for (const query of ["Jane", "Jane S."]) {
    meter.rowsRead = 0;
    const { data, outsideRefunds } = await world.as(AGENTS[0], listRefunds, { query }, services);
    expect([data.length, outsideRefunds.length]).toEqual([1, 1]);
    expect(meter.rowsRead).toBeLessThan(1.5 * 203);
  }
});
