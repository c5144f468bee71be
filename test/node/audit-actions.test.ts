import { expect, it } from "vitest";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { sweepErasures } from "../../src/features/privacy/jobs/retention.ts";
import { getAudit } from "../../src/features/reports/operations/audit.ts";
import { commit } from "../../src/platform/journal/commit.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, STRIPE_CONNECTION, WORKSPACE_ID, World } from "../support/world.ts";

const entriesOf = async (world) => (await world.as(OWNER, getAudit, { kind: "change" })).entries;
const logChange = (world, action) =>
  commit(world.services, {
    guards: [],
    writes: [["logChange", { workspaceId: WORKSPACE_ID, at: world.now++, actor: OWNER, action }]],
  });

it("turns the released sentences that code must recognize into codes, and shows every line as before", async () => {
  const erased = "Erased the customer details of payments made before 2026-12-01";
  const released = `insert into audit (workspace_id, kind, at, actor, action, after) values
    ('${WORKSPACE_ID}', 'change', 3, 'Refundgate', '${erased}', null),
    ('${WORKSPACE_ID}', 'change', 2, '${OWNER}', 'Removed a limit', '{"appliesTo":"${STRIPE_CONNECTION}"}'),
    ('${WORKSPACE_ID}', 'change', 1, '${OWNER}', 'Paused sending', null)`;
  const database = new SqliteDatabase({ "0013_due.sql": released });
  const migrated = database.all("select * from audit order by id");
  expect(migrated.map(({ action }) => action)).toEqual([
    JSON.stringify({ code: "retention_applied", firstDayKept: "2026-12-01" }),
    JSON.stringify({ code: "unnamed_limit_edited", edit: "removed" }),
    "Paused sending",
  ]);
  // Setting up empties every table.
  const world = await new World(database).setUp();
  for (const row of migrated)
    await world.sql("insert into audit values (?, ?, ?, ?, ?, ?, ?, ?)", ...Object.values(row));
  const shown = (await entriesOf(world)).map(({ action }) => action);
  expect(shown).toEqual([erased, "Removed a limit for Stripe", "Paused sending"]);
});

it("shows a sentence from a release's journal, and points only at what still exists", async () => {
  const world = await new World(new SqliteDatabase()).setUp();
  await logChange(world, "Started a backfill of Stripe");
  await logChange(world, { code: "backfill_started", connectionId: STRIPE_CONNECTION, name: "Stripe" });
  await logChange(world, { code: "key_made", agentId: "agt_deleted", name: "Old" });
  expect((await entriesOf(world)).map(({ action, subject }) => [action, subject])).toEqual([
    ["Made a key for Old", undefined],
    ["Started importing the history of Stripe", { kind: "connection", id: STRIPE_CONNECTION }],
    ["Started a backfill of Stripe", undefined],
  ]);
});

it("logs retention once a day, however many sweeps erase something", async () => {
  const world = await new World(new SqliteDatabase()).setUp();
  await world.sql("update workspaces set retention_days = 30");
  for (const count of [1, 2]) {
    await world.pay();
    await world.sql("update payments set paid_at = ?", world.now - 60 * DAY_MS);
    await sweepErasures(world.services);
    expect(await world.sql("select id from payments where erased_at is not null")).toHaveLength(count);
  }
  expect(await entriesOf(world)).toHaveLength(1);
});
