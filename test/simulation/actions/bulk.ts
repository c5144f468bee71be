/** Deciding many requests at once: a list is drafted, read, and confirmed then or later. */
import { Refused } from "../../../src/core/refusal.ts";
import { confirmBulk, draftBulk, getBulk } from "../../../src/features/review/operations/bulk.ts";
import { OWNER } from "../../support/world.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import { STAFF_NOTE } from "../checks/answers.ts";
import { checkReport } from "../checks/bulk.ts";
import type { Shop } from "../shops.ts";
import type { Action } from "./action.ts";
import { askFor } from "./agents.ts";
import { deliverAllDue } from "./platform.ts";
import { someReviewer } from "./reviewers.ts";
import { otherMember } from "./settings.ts";

async function draft(world: ChaoticWorld, shop: Shop, services) {
  const [who, verb] = [someReviewer(world, shop), world.pick(["approve", "approve", "approve", "reject"])];
  const ids = world.record.requestsIn(shop).flatMap(({ id }) => (world.random() < 0.7 ? id : []));
  const agentId = world.pick(shop.agents);
  const choice = world.pick([{ ids }, { all: true }, { all: true }, { all: true, mine: true }, { all: true, agentId }]);
  const { id } = await world.call(shop, who, draftBulk, { verb, ...choice }, services);
  const { rows } = await world.call(shop, who, getBulk, { id }, services);

  const sights = new Map();
  for (const { item } of rows) {
    const { agent } = world.record.request(item.refundId);
    const wasChosen = (choice.ids?.includes(item.refundId) ?? true) && agent === (choice.agentId ?? agent);
    world.checker.expect(wasChosen, "P3: a list has a request that was not chosen");
    if (!item.isLeftOut) sights.set(item.refundId, world.record.sightOf(item.refundId, world.now));
  }
  world.checker.expect(!choice.ids || rows.length === ids.length, "a list is silent on a request that was chosen");
  const made = { id, who, verb, rows, sights };
  shop.bulks.push(made);
  return made;
}

/** To confirm is to press the button on each request that the list includes, as it stood then. */
async function confirm(world: ChaoticWorld, shop: Shop, bulk, services) {
  const { id, who, verb, sights } = bulk;
  for (const [refundId, sight] of sights) world.record.press({ button: verb, who, refundId, bulkId: id, ...sight });
  bulk.wasPressed = true;
  const words = verb === "reject" ? { message: "The event goes ahead.", note: STAFF_NOTE } : {};
  await world.call(shop, who, confirmBulk, { id, ...words }, services);
  bulk.wasConfirmed = true;
}

export const BULK_ACTIONS: Record<string, Action> = {
  decideInBulk: {
    weight: 6,
    async act(world, shop) {
      const untouched = shop.sales.filter((sale) => world.record.requestsOn(sale).length === 0);
      for (const sale of untouched.slice(0, 2)) askFor(world, sale, { amounts: [3000, 4000, 5500] });
      await world.run(40);
      world.spawn(async (services) => {
        const bulk = await draft(world, shop, services);
        if (world.random() < 0.8) await confirm(world, shop, bulk, services);
      });
      await world.run(40);
      // What was listed may change before its turn comes.
      if (world.random() < 0.3) askFor(world, world.pick([...untouched, ...shop.sales]), { amounts: [700] });
      const maker = shop.bulks.at(-1)?.who;
      if (shop.approvers.includes(maker) && world.random() < 0.6)
        world.spawn((services) => world.set(shop, otherMember(world, shop, maker), services));
      await world.run(world.pick([0, 30, 30]));
      if (world.random() < 0.6) deliverAllDue(world);
    },
  },
  /** Late, again, or by someone whose list it is not. */
  confirmList: {
    weight: 1,
    act(world, shop) {
      const [bulk, who] = [shop.bulks.at(-1), someReviewer(world, shop)];
      if (!bulk) return;
      if (who === bulk.who || world.random() < 0.7)
        return world.spawn((services) => confirm(world, shop, bulk, services));
      world.spawn(async (services) => {
        await world.call(shop, who, confirmBulk, { id: bulk.id }, services);
        world.checker.fail("P3: someone confirmed another's list");
      });
    },
  },
};

export async function readReports(world: ChaoticWorld) {
  const unlessGone = (error) => (error instanceof Refused ? null : Promise.reject(error));
  for (const shop of world.shops)
    for (const bulk of shop.bulks)
      checkReport(world.checker, bulk, await world.call(shop, OWNER, getBulk, { id: bulk.id }).catch(unlessGone));
}
