import { expect, it } from "vitest";
import { SqliteDatabase } from "../support/sqlite.ts";

it("the migration copies the totals that were kept as JSON, and adds up those of two connections", () => {
  const database = new SqliteDatabase({
    "0013_due.sql": `insert into usage
      (workspace_id, day, currency, connection_id, agent_id, spent_minor, held_minor, open_requests, tally) values
      ('ws', '2027-03-01', 'usd', 'one', 'agt', 0, 0, 0, '{"refunded/duplicate/hour":[2,700],"reversed//":[1,-300]}'),
      ('ws', '2027-03-01', 'usd', 'two', 'agt', 0, 0, 0, '{"refunded/duplicate/hour":[1,50]}'),
      ('ws', 'all', 'usd', 'one', 'agt', 0, 0, 0, null)`,
  });
  const scope = { workspace_id: "ws", day: "2027-03-01", currency: "usd", agent_id: "agt" };
  expect(database.all("select * from daily_totals order by part")).toEqual([
    { ...scope, part: "refunded", reason: "duplicate", wait: "hour", count: 3, amount_minor: 750 },
    { ...scope, part: "reversed", reason: "", wait: "", count: 1, amount_minor: -300 },
  ]);
});
