import { expect, it } from "vitest";
import { confirmBulk, draftBulk, getBulk } from "../../src/features/review/operations/bulk.ts";
import { getInbox, nextToDecide } from "../../src/features/review/operations/inbox.ts";
import { saveMember } from "../../src/features/workspaces/operations/members.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, World } from "../support/world.ts";

const JUNIOR = "junior@sample.example";

it("the inbox, the next request and a run all reach past their first page, and walk no table", async () => {
  const database = new SqliteDatabase();
  const world = await new World(database).setUp();
  await world.as(OWNER, saveMember, { email: JUNIOR, role: "approver", ceilings: { usd: 3000 } });
  const ids = [];
  for (let made = 0; made < 56; made++) {
    world.now += 1000;
    ids.push((await world.request(await world.pay(), made < 30 ? 5000 : 1000)).id);
  }
  const statements = new Map();
  const transact = database.transact.bind(database);
  database.transact = (batch) => {
    for (const { sql, values } of batch) statements.set(sql, values);
    return transact(batch);
  };

  expect(await world.as(JUNIOR, nextToDecide)).toBe(ids[30]);
  const first = await world.as(JUNIOR, getInbox, { mine: true });
  const second = await world.as(JUNIOR, getInbox, { mine: true, cursor: first.paging.next });
  expect([...first.awaiting, ...second.awaiting].map(({ refund }) => refund.id)).toEqual(ids.slice(30));
  expect(second).toMatchObject({
    totals: [{ count: 26, amountMinor: 26_000 }],
    paging: { count: 26, next: undefined },
  });

  const { id } = await world.as(OWNER, draftBulk, { verb: "approve", ids });
  await world.as(OWNER, confirmBulk, { id });
  await world.drain();
  const { rows } = await world.as(OWNER, getBulk, { id });
  expect(rows.map(({ item, refund }) => [refund.id, item.outcome, refund.status])).toEqual(
    ids.map((each) => [each, "approved", "succeeded"]),
  );
  const steps = [...statements].flatMap(([sql, values]) => database.all(`explain query plan ${sql}`, ...values));
  // This partial index is empty except just after an upgrade.
  const onFullTables = steps.filter(({ detail }) => !detail.endsWith("INDEX payments_never_indexed"));
  expect(onFullTables.filter(({ detail }) => /^SCAN (refunds|payments|bulks|bulk_items)\b/.test(detail))).toEqual([]);
});
