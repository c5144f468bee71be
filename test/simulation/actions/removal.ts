/** Archiving, restoring and deleting, mostly in a race with a request. */
import { archive, deleteUnused, restore } from "../../../src/features/workspaces/operations/removal.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import type { Policy } from "../record/policy.ts";
import { HELD } from "../record/record.ts";
import { keysOf, type Shop } from "../shops.ts";
import type { Action } from "./action.ts";
import { askFor } from "./agents.ts";
import { byOwner, type Change, disabling } from "./settings.ts";

/** `id` is the shop's own, its connection's or an agent's. */
function naming(shop: Shop, id: string): object {
  if (id === shop.id) return {};
  return id === shop.connectionId ? { connectionId: id } : { agentId: id };
}

function requestsOf(world: ChaoticWorld, shop: Shop, id: string) {
  return world.record.requestsIn(shop).filter(({ agent }) => agent === id || !shop.agents.includes(id));
}

function archiving(world: ChaoticWorld, shop: Shop, id: string): Change {
  const meaning = (policy: Policy) => {
    const isOpen = ({ status }) => status === "awaiting_approval" || HELD.includes(status);
    world.checker.expect(!requestsOf(world, shop, id).some(isOpen), "something was archived with a refund open");
    world.checker.count("archived");
    policy.archived[id] = true;
    if (shop.agents.includes(id)) disabling(id, true).meaning(policy);
  };
  return { operation: archive, input: naming(shop, id), meaning };
}

/** The workspace comes first, since nothing in it can return before it does. */
export function restoringAll(world: ChaoticWorld, shop: Shop): Change[] {
  return [shop.id, shop.connectionId, ...shop.agents]
    .filter((id) => world.record.policyOf(shop).archived[id])
    .map((id) => restoring(shop, id));
}

function restoring(shop: Shop, id: string): Change {
  return { operation: restore, input: naming(shop, id), meaning: ({ archived }) => delete archived[id] };
}

function deleting(world: ChaoticWorld, shop: Shop, id: string): Change {
  const meaning = (policy: Policy) => {
    world.checker.expect(requestsOf(world, shop, id).length === 0, "something was deleted that had had a request");
    world.checker.count("deleted");
    policy.deleted[id] = true;
    policy.limits = policy.limits.filter(({ appliesTo }) => appliesTo !== id);
    delete policy.archived[id];
    delete policy.disabled[id];
    for (const key of keysOf(id)) delete policy.revoked[key];
  };
  return { operation: deleteUnused, input: naming(shop, id), meaning };
}

function besideRequest(weight: number, choose: (world: ChaoticWorld, shop: Shop, agent: string) => Change[]): Action {
  return {
    weight,
    async act(world, shop) {
      // The first agent stays, to read what staff asked for.
      const agent = world.pick(shop.agents.slice(1));
      if (world.random() < 0.6) askFor(world, world.pick(shop.sales), { agent });
      await world.run(world.pick([0, 4, 8]));
      byOwner(weight, () => choose(world, shop, agent)).act(world, shop);
      await world.runInStep(world.pick([0, 8]));
    },
  };
}

export const REMOVAL_ACTIONS: Record<string, Action> = {
  archive: besideRequest(2, (world, shop, agent) => {
    const id = world.pick([shop.id, shop.connectionId, agent]);
    return [archiving(world, shop, id), ...(world.random() < 0.6 ? [restoring(shop, id)] : [])];
  }),
  unarchive: byOwner(1, restoringAll),
  delete: besideRequest(1, (world, shop, agent) => [deleting(world, shop, world.pick([shop.connectionId, agent]))]),
};
