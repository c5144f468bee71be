import { beforeEach, expect, it } from "vitest";
import { HOUR_MS } from "../../src/core/time/calendar.ts";
import { getJobs, importHistory } from "../../src/features/payments/operations/imports.ts";
import { recordPayment } from "../../src/features/payments/operations/payments.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { saveConnection } from "../../src/features/workspaces/operations/connections.ts";
import { saveScope } from "../../src/features/workspaces/operations/scope.ts";
import { saveWorkspace } from "../../src/features/workspaces/operations/workspaces.ts";
import { sweepJobs } from "../../src/worker/jobs.ts";
import { refusedWith, SPARE, SPARE_SETTINGS, SpareWorld } from "../support/lifecycle.ts";
import { AGENTS, WORKSPACE_ID } from "../support/world.ts";

const spare = { connectionId: SPARE };

let world: SpareWorld;
beforeEach(async () => {
  world = await SpareWorld.open();
});

const amounts = async () => (await world.stored()).map((row) => row.amount_minor);
const importJob = async () => (await world.owner(getJobs)).find(({ kind }) => kind === "backfill");
const allow = (...currencies) => world.owner(saveConnection, { ...spare, ...SPARE_SETTINGS, currencies });
const moveTo = (timeZone, name = "World") =>
  world.owner(saveWorkspace, { name, timeZone, reviewHours: 168, maxOpenRequests: 1000 });

it("a wider scope starts imports, and a narrower one stops them and keeps what is stored", async () => {
  await world.connect(WORKSPACE_ID, { scope: "recorded" });
  await world.owner(saveScope, { ...spare, scope: "account" });
  world.paySpare({ amount: 1000 });
  await world.load();

  world.paySpare({ amount: 2000 });
  world.justBefore("savePayments", () => world.owner(saveScope, { ...spare, scope: "recorded" }));
  await world.load();
  await world.pass(HOUR_MS);
  const unseen = world.paySpare({ amount: 3000 }).paymentIntentId;
  await refusedWith(world.as(AGENTS[0], getPayment, { paymentId: unseen }), "No payment has that id");
  expect(await amounts()).toEqual([1000]);
  expect(await importJob()).toBeUndefined();

  await world.as("agt_recorder", recordPayment, { ...spare, providerPaymentId: unseen });
  expect(await amounts()).toEqual([1000, 3000]);
});

it("a sync goes on if the scope narrows between two of its pages", async () => {
  await world.connect();
  for (let made = 0; made < 110; made++) world.paySpare();
  world.now += 1000;
  await sweepJobs(world.services);
  await world.deliver(world.queue.shift());
  expect(await world.stored()).toHaveLength(100);

  await world.owner(saveScope, { ...spare, scope: "recorded" });
  await world.drain();
  const jobs = await world.sql("select problem, due_at from jobs where connection_id = ?", SPARE);
  expect(jobs).toEqual([{ problem: null, due_at: null }]);
  expect(await world.stored()).toHaveLength(100);
});

it("skipped payments are counted across pages, and loaded once their currency is allowed", async () => {
  for (let made = 0; made < 110; made++) world.paySpare({ currency: made % 10 === 0 ? "usd" : "eur" });
  world.paySpare({ currency: "jpy" });
  world.now += 48 * HOUR_MS;
  await world.connect();
  await world.load();
  expect(await importJob()).toMatchObject({ count: 11, skipped: { eur: 99, jpy: 1 }, dueAt: null });

  // A later, shorter import does not make the earlier ones forgotten.
  await world.owner(importHistory, { ...spare, from: "2027-03-12" });
  await world.drain();
  await allow("usd", "eur");
  await world.drain();
  const { count, skipped } = await importJob();
  expect([count, skipped]).toEqual([110, { jpy: 1 }]);
});

it("payments that only a sync skipped are loaded too, and none from before the connection", async () => {
  world.paySpare({ amount: 1000, currency: "eur" });
  world.now += 2 * HOUR_MS;
  await world.connect();
  world.paySpare({ amount: 2000, currency: "eur" });
  await world.pass(2 * HOUR_MS);
  await allow("usd", "eur");
  await world.drain();
  expect(await amounts()).toEqual([2000]);
});

it("the time zone changes until the first send, and holds and the day's requests go with it", async () => {
  const { id } = await world.approved();
  await moveTo("Pacific/Auckland");
  expect(await world.sql("select day, held_minor, new_requests from usage order by day")).toEqual([
    { day: "2027-03-10", held_minor: 0, new_requests: 0 },
    { day: "2027-03-11", held_minor: 0, new_requests: 1 },
    { day: "all", held_minor: 2500, new_requests: 0 },
  ]);

  world.justBefore("updateWorkspace", () => world.drain());
  await refusedWith(moveTo("America/Los_Angeles"), "Nothing was saved");
  expect(await world.sql("select settled_day from refunds where id = ?", id)).toEqual([{ settled_day: "2027-03-11" }]);
  await refusedWith(moveTo("UTC"), "a refund has been sent");
  await moveTo("Pacific/Auckland", "Renamed");
  expect(await world.sql("select name, time_zone from workspaces")).toEqual([
    { name: "Renamed", time_zone: "Pacific/Auckland" },
  ]);
});

it("a send that has no answer yet fixes the time zone too", async () => {
  await world.approved();
  world.justBefore("insertEvent", async () =>
    world.justBefore("insertEvent", () => refusedWith(moveTo("UTC"), "a refund has been sent")),
  );
  await world.drain();
  expect(await world.sql("select time_zone, status from workspaces, refunds")).toEqual([
    { time_zone: "America/New_York", status: "succeeded" },
  ]);
});

it("two presses make one workspace or connection, and two makers cannot share a name", async () => {
  const [first, second] = await Promise.all([1, 2].map(() => world.newWorkspace("Shop", { once: "form" })));
  expect(second).toBe(first);
  const rivals = await Promise.allSettled(["Outlet", "outlet"].map((name) => world.newWorkspace(name)));
  expect(rivals.map(({ reason }) => reason?.message)).toEqual([undefined, expect.stringContaining("is taken")]);
  await refusedWith(moveTo("UTC", "SHOP"), "is taken");
  expect(await world.sql("select id from workspaces")).toHaveLength(3);

  await refusedWith(world.connect(WORKSPACE_ID, { name: "stripe" }), "is taken");
  expect((await world.connect()).id).toBe((await world.connect()).id);
  await refusedWith(world.connect(WORKSPACE_ID, { scope: "recorded" }), 'as "Spare"');
  expect(await world.sql("select id from audit where action ->> 'code' = 'connection_added'")).toHaveLength(1);
});
