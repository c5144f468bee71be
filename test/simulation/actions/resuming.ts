/** Resuming from the page that shows what will go, which can also send it back for review. */
import { previewResume, unpause } from "../../../src/features/review/operations/pause.ts";
import { OWNER } from "../../support/world.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import type { Policy } from "../record/policy.ts";
import type { Shop } from "../shops.ts";
import type { Action } from "./action.ts";
import { deliverAllDue } from "./platform.ts";
import { approveAll } from "./reviewers.ts";
import { pausing } from "./settings.ts";

async function resume(world: ChaoticWorld, shop: Shop, services) {
  const { record, checker } = world;
  const { seen } = await world.call(shop, OWNER, previewResume);
  const shown = record.requestsIn(shop).map(({ approval }) => approval);
  const choice = world.pick(["send", "send_back", "send_back"]);
  const meaning = (policy: Policy) => {
    const approved = record.requestsIn(shop).filter(({ status }) => status === "approved");
    policy.isPaused = false;
    if (approved.length > 0) checker.count(`resumed with ${choice}`);
    if (choice === "send_back") policy.sendBacks++;
    else
      checker.expect(
        approved.every(({ approval }) => shown.includes(approval)),
        "P3: more went than Resume showed",
      );
  };
  await world.set(shop, { operation: unpause, input: { choice, ...seen }, meaning }, services);
}

export const RESUME_ACTIONS: Record<string, Action> = {
  /** Approvals and sends race with the choice, and the clock moves under them. */
  resumeAfterPause: {
    weight: 2,
    async act(world, shop) {
      world.spawn((services) => world.set(shop, pausing(true), services));
      await world.run(20);
      approveAll(world, shop);
      await world.run(world.pick([0, 5, 70, 70]));
      world.now += 1000;
      world.spawn((services) => resume(world, shop, services));
      await world.run(world.pick([0, 4, 5, 6]));
      const stuck = world.gates.splice(-1);
      world.now += 1000;
      approveAll(world, shop);
      deliverAllDue(world);
      await world.run(world.pick([0, 40]));
      world.gates.push(...stuck);
    },
  },
};
