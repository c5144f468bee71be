import { beforeAll, expect, it, vi } from "vitest";
import { browsePayments, listPayments } from "../../src/features/payments/operations/payments.ts";
import { browseRefunds, listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { listAttention } from "../../src/features/review/operations/attention.ts";
import { getInbox } from "../../src/features/review/operations/inbox.ts";
import { pause } from "../../src/features/review/operations/pause.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, World } from "../support/world.ts";

const database = new SqliteDatabase();
let world: World;

beforeAll(async () => {
  world = await new World(database).setUp();
  await world.as(OWNER, pause);
  for (let made = 0; made < 104; made++) {
    // Several share an instant, so that pages end between equal times.
    if (made % 3 === 0) world.now += 1000;
    const customer = { name: "Sample Jane", email: `jane${made}@sample.example` };
    const payment = made % 8 === 0 ? await world.payWithClip() : await world.pay(10_000, { customer });
    const { id } = await world.request(payment, 1000);
    if (made % 2 === 0) await world.approve(id);
  }
  await world.drain();
});

const idsOf = ({ refunds, awaiting, records }) =>
  refunds?.map(({ id }) => id) ?? (awaiting ?? records).map(({ refund, payment }) => (refund ?? payment).id);

it.each([
  ["payments", browsePayments, {}, 104],
  ["payments of a name", browsePayments, { query: "sample jane", from: "2027-03-01", to: "today" }, 91],
  ["refunds", browseRefunds, {}, 104],
  ["refunds of a name and status", browseRefunds, { query: "jane", status: "awaiting_approval" }, 52],
  ["refunds of an amount and agent", browseRefunds, { amountMinor: 1000, currency: "usd", agentId: "agt_0" }, 91],
  ["the inbox", getInbox, {}, 52],
  ["what I can decide", getInbox, { mine: true }, 52],
  ["what needs attention", listAttention, { trouble: "paused" }, 52],
])("%s: Previous retraces Next, and every page has the count", async (_, list, filter, count) => {
  const read = (cursor) => world.as(OWNER, list, { ...filter, cursor });
  const cursors = [undefined];
  const pages = [await read(undefined)];
  while (pages.at(-1).paging.next) {
    cursors.push(pages.at(-1).paging.next);
    pages.push(await read(cursors.at(-1)));
  }
  expect(pages.length).toBeGreaterThan(2);
  expect(new Set(pages.flatMap(idsOf)).size).toBe(count);
  expect(pages.map(({ paging }) => paging.count)).toEqual(pages.map(() => count));
  expect(pages.slice(1).map(({ paging }) => paging.previous)).toEqual(cursors.slice(0, -1));
});

it.each([
  [browsePayments, listPayments, { amountMinor: 1000, currency: "usd", last4: "4242" }],
  [browseRefunds, listRefunds, {}],
])("the count adds no trip, fits D1's bound values, and is not run for the API", async (browse, list, more) => {
  const query = "a@b.example c@d.example e@f.example #1001 #1002 #1003 jane mary ann van der doe smith the third";
  const batchesOf = async (operation) => {
    const transact = vi.spyOn(database, "transact");
    await world.as(OWNER, operation, { query, ...more, from: "2027-01-01", to: "today", cursor: "1804690800000.x" });
    const batches = transact.mock.calls.map(([batch]) => batch);
    transact.mockRestore();
    return batches;
  };
  const [counted, plain] = [await batchesOf(browse), await batchesOf(list)];
  const isCount = ({ sql }) => sql.includes("position_id");
  expect([counted.length, counted.flat().some(isCount), plain.flat().some(isCount)]).toEqual([
    plain.length,
    true,
    false,
  ]);
  expect(Math.max(...counted.flat().map(({ values }) => values.length))).toBeLessThanOrEqual(100);
});

it("on a long list the count stops, and a search by amount reaches the oldest refund", async () => {
  const [seed] = await world.sql("select * from refunds where currency = 'usd' order by created_at limit 1");
  const varied = {
    id: "'rf_copy' || n",
    request_key: "'copy' || n",
    created_at: "created_at - n * 1000",
    amount_minor: "iif(n % 2500 = 0, 777, 5)",
  };
  await world.sql(
    `with recursive copies(n) as (select 1 union all select n + 1 from copies where n < 10000)
     insert into refunds select ${Object.keys(seed).map((column) => varied[column] ?? column)} from copies, refunds where id = ?`,
    seed.id,
  );
  expect((await world.as(OWNER, browseRefunds)).paging.count).toBe(1001);

  const rare = await world.as(OWNER, browseRefunds, { amountMinor: 777, currency: "usd" });
  expect([idsOf(rare), rare.paging.count]).toEqual([["rf_copy2500", "rf_copy5000", "rf_copy7500", "rf_copy10000"], 4]);
  const common = await world.as(OWNER, browseRefunds, { amountMinor: 5, currency: "usd" });
  expect([idsOf(common)[0], common.paging.count]).toEqual(["rf_copy1", 1001]);
});
