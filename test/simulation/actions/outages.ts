/** Lasting faults, each with work going on beside it. */
import { sweep } from "../../../src/worker/cron.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import { HELD } from "../record/record.ts";
import type { Shop } from "../shops.ts";
import type { Action } from "./action.ts";
import { askFor } from "./agents.ts";
import { deliverAllDue } from "./platform.ts";
import { approveAll } from "./reviewers.ts";
import { newLimit } from "./settings.ts";

function startWork(world: ChaoticWorld, shop: Shop) {
  askFor(world, world.pick(shop.sales));
  approveAll(world, shop);
  deliverAllDue(world);
  const other = world.pick(world.shops);
  if (world.random() < 0.3) world.spawn((services) => world.set(other, newLimit(world, other), services));
}

export const OUTAGE_ACTIONS: Record<string, Action> = {
  /** The ledger never takes this request, which shares its batch with others. */
  poisonRequest: {
    weight: 1,
    async act(world, shop) {
      const requestKey = `poisoned-${shop.id}-${shop.asks.size}`;
      world.outages.poison(requestKey, Number.POSITIVE_INFINITY);
      askFor(world, world.pick(shop.sales), { requestKey });
      startWork(world, shop);
      await world.runInStep(world.pick([6, 30]));
    },
  },
  /** For a while it takes no step of a refund that is under way, in a replay either. */
  poisonRefund: {
    weight: 1,
    async act(world, shop) {
      const request = world.pick(world.record.requestsIn(shop).filter(({ status }) => HELD.includes(status)));
      deliverAllDue(world);
      await world.run(world.pick([0, 10, 16]));
      if (request) world.outages.poison(request.id, world.pick([3, 7, 20]));
    },
  },
  refuseEveryBatch: {
    weight: 1,
    act(world, shop) {
      world.outages.refusalsLeft = world.pick([3, 4, 9]);
      startWork(world, shop);
    },
  },
  failJournalStorage: {
    weight: 2,
    act(world, shop) {
      const script = [
        ...Array(Math.floor(world.random() * 16)).fill(false),
        ...Array(world.pick([1, 1, 4])).fill(true),
      ];
      world.outages[world.pick(["storageScript", "storageScriptAfterCommit"])] = script;
      startWork(world, shop);
    },
  },
  deployBeforeMigrating: {
    weight: 1,
    async act(world, shop) {
      startWork(world, shop);
      await world.run(world.pick([2, 6, 14]));
      world.outages.fallBehindSchema();
      world.spawn(sweep);
      await world.run(world.pick([10, 70]));
      world.outages.migrate();
      world.spawn(sweep);
    },
  },
};
