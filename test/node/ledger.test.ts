import { sql } from "drizzle-orm";
import { expect, it } from "vitest";
import { Ledger, orm, prepared, query } from "../../src/platform/database/ledger.ts";
import { rowsOf } from "../../src/platform/database/packed-rows.ts";
import { SqliteDatabase } from "../support/sqlite.ts";

const ledger = new Ledger(new SqliteDatabase());
const select = (value) => orm.select({ value }).from(sql`(select 1)`);

it.each([1, 32, 33, 70])("a packed row of %i columns comes back whole, within D1's 32 arguments", async (width) => {
  const entries = Array.from({ length: width }, (_, index) => [`column${index}`, index]);
  const fields = Object.fromEntries(entries.map(([name, value]) => [name, sql.raw(String(value))]));
  const packed = query(select(rowsOf(fields, sql`from (select 1)`)));

  expect(await ledger.run(packed)).toEqual([{ value: [Object.fromEntries(entries)] }]);
  expect(packed.sql).not.toMatch(/(\d+, ){32}/);
});

it("a prepared query is built once, and a call that lacks a value spoils no later one", async () => {
  let builds = 0;
  const larger = prepared(({ a, b }) => {
    builds++;
    return select(sql`max(${a}, ${b})`);
  });

  await expect(ledger.run(larger({ a: 1 }))).rejects.toThrow();
  expect(await ledger.batch([larger({ a: 1, b: 2 }), larger({ a: 4, b: 3 })])).toEqual([
    [{ value: 2 }],
    [{ value: 4 }],
  ]);
  expect(builds).toBe(2);
});
