import { expect, it } from "vitest";
import { listPayments } from "../../src/features/payments/operations/payments.ts";
import { metered, newWorld } from "../support/workerd.ts";
import { AGENTS } from "../support/world.ts";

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
