import { expect, it } from "vitest";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { metered, newWorld } from "../support/workerd.ts";
import { OWNER, WORKSPACE_ID } from "../support/world.ts";

it("the audit log reads no more rows when it is five times as long, whatever the filter", async () => {
  const world = await newWorld();
  const { id } = await world.approved();
  const numbers = "with recursive n(i) as (select ?1 union all select i + 1 from n where i < ?2)";
  async function grow(first, last) {
    await world.sql(
      `${numbers} insert into events (payment_id, sequence, step_id, workspace_id, refund_id, at, type, status, actor, moved_minor)
       select 'pay_' || i, 1, i, ?3, ?4, ?5 - i * 60000, 'approved', 'approved', (i % 3) || '@sample.example', 0 from n`,
      ...[first, last, WORKSPACE_ID, id, world.now],
    );
    await world.sql(
      `${numbers} insert into audit (workspace_id, kind, at, actor, action)
       select ?3, 'change', ?4 - i * 60000, (i % 3) || '@sample.example', 'Changed' from n`,
      ...[first, last, WORKSPACE_ID, world.now],
    );
  }

  const { services, meter } = metered(world);
  const filters = [
    {},
    { kind: "rejection" },
    { person: OWNER },
    { person: "1@sample.example", kind: "approval" },
    { to: "2020-01-01" },
    { from: "2020-01-01", to: "today", cursor: `${world.now - 2000 * 60_000}.x` },
  ];
  async function costs() {
    const each = [];
    for (const filter of filters) {
      meter.rowsRead = 0;
      await world.as(OWNER, getAudit, filter, services);
      each.push(meter.rowsRead);
    }
    return each;
  }

  await grow(1, 4000);
  const short = await costs();
  await grow(4001, 20_000);
  expect(await costs()).toEqual(short);
  expect(Math.max(...short)).toBeLessThan(4000);
});
