/** A waiting caller, on a clock that moves only while it sleeps or reads. */
import { beforeEach, expect, it } from "vitest";
import { getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, World } from "../support/world.ts";

let world: World;
let id: string;

beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  ({ id } = await world.request(await world.pay(), 2500));
});

/** One invocation, with no objects. `meanwhile` runs at each waking, with the time waited so far. */
function invocation({ meanwhile = async (_ms) => {}, beforeTrip = (_trip) => {} } = {}) {
  const { database, now: startedAt } = world;
  const used = { trips: 0 };
  const batch = async (statements) => {
    beforeTrip(++used.trips);
    return database.batch(statements);
  };
  const services = {
    ...world.servicesOn({ prepare: database.prepare, batch }),
    refundObject: () => expect.unreachable("A wait called an object"),
    async sleep(ms) {
      const until = world.now + ms;
      await new Promise(setImmediate);
      world.now = Math.max(world.now, until);
      await meanwhile(world.now - startedAt);
    },
  };
  return async (wait = 25) => {
    const { status } = await world.as(AGENTS[0], getRefund, { id, wait }, services);
    return { status, ms: world.now - startedAt, ...used };
  };
}

it("holds the answer for the time asked, with few trips and no object", async () => {
  expect(await invocation()()).toEqual({ status: "awaiting_approval", ms: 25_000, trips: 19 });
  expect(await invocation()(1)).toMatchObject({ ms: 1000 });
});

it("tells of an approval at the next look", async () => {
  const meanwhile = async (ms) => ms > 20_000 && world.approve(id);
  expect(await invocation({ meanwhile })()).toMatchObject({ status: "approved", ms: 21_000 });
});

it.each([
  [100, 250],
  [800, 1750],
  [10_800, 12_250],
])("tells of a send that ends after %i ms at %i, and then answers at once", async (endsAt, ms) => {
  await world.approve(id);
  const meanwhile = async (waited) => waited >= endsAt && world.drain();
  expect(await invocation({ meanwhile })()).toMatchObject({ status: "succeeded", ms });
  expect(await invocation()()).toMatchObject({ ms: 0 });
});

it("ends when the request expires, though nothing is written", async () => {
  world.now = Date.parse((await world.refund(id)).expiresAt) - 2000;
  expect(await invocation()()).toMatchObject({ status: "expired", ms: 3000 });
});

it("goes on after a look that fails", async () => {
  const beforeTrip = (trip) => {
    if (trip === 3) throw new Error("Network connection lost.");
  };
  const meanwhile = async (ms) => ms > 5000 && world.approve(id);
  expect(await invocation({ beforeTrip, meanwhile })()).toMatchObject({ status: "approved", ms: 6000 });
});

it("gives way when the database is slow", async () => {
  const beforeTrip = () => {
    world.now += 1000;
  };
  const { trips, ms } = await invocation({ beforeTrip })();
  expect([trips, ms]).toEqual([7, 28_000]);
});

it("keeps the largest MCP batch of waits under an invocation's 1,000 queries", async () => {
  await world.approve(id);
  const wait = invocation();
  const answers = await Promise.all(Array.from({ length: 100 }, () => wait()));
  expect(answers.at(-1).trips).toBeLessThan(1000);
});
