/** What happens to the ledger and its journal. Nobody follows a restore with anything. */
import { sweep } from "../../../src/worker/cron.ts";
import type { Action } from "./action.ts";
import { askFor } from "./agents.ts";
import { deliverAllDue } from "./platform.ts";
import { otherMember, revoking } from "./settings.ts";

export const RESTORE_ACTIONS: Record<string, Action> = {
  backUp: { weight: 3, act: (world) => world.backups.take() },
  restoreAny: { weight: 1, act: (world) => world.restoreTo() },
  crashJournal: { weight: 1, act: (world) => world.resetJournal(false) },
  replaceJournal: { weight: 2, act: (world) => world.resetJournal(true) },
  repeatAlarm: { weight: 1, act: (world) => world.ringAlarm() },
  /** Whoever has just lost access tries again on the ledger that has forgotten it. */
  forgetRevocation: {
    weight: 1,
    async act(world, shop) {
      const agent = world.pick(shop.agents);
      const key = world.keyOf(shop, agent);
      const copy = world.backups.take();
      const change = world.random() < 0.7 ? revoking(world, shop, agent) : otherMember(world, shop);
      world.spawn((services) => world.set(shop, change, services));
      await world.run(20);
      world.restoreTo(copy);
      askFor(world, world.pick(shop.sales), { agent, key });
      await world.run(world.pick([1, 2, 4]));
      const stuck = world.gates.splice(-1);
      world.spawn(sweep);
      await world.run(40);
      world.gates.push(...stuck);
    },
  },
  /** The queue delivers again what the ledger has just forgotten that it did. */
  forgetWork: {
    weight: 1,
    async act(world) {
      const copy = world.backups.take();
      const messages = deliverAllDue(world);
      await world.run(world.pick([10, 25, 120]));
      world.restoreTo(copy);
      world.queue.push(...messages);
      deliverAllDue(world);
    },
  },
};
