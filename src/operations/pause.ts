import { hastenHeldUp } from "../ledger/upkeep.ts";
import { hintRefunds } from "../refunds/sweeper.ts";
import { operation, reachOf } from "./operation.ts";
import { commitChange } from "./settings/change.ts";

export const pause = operation({
  allow: ["approver"],
  input: {},
  run(services, actor) {
    const { id, pausedBy } = actor.workspace;
    const after = { pausedBy: actor.email };
    return commitChange(services, actor, {
      action: "Paused sending",
      before: { pausedBy },
      after,
      writes: [["updateWorkspace", id, after]],
      isUrgent: true,
    });
  },
});

export const unpause = operation({
  allow: ["admin"],
  input: {},
  async run(services, actor): Promise<void> {
    const { id, pausedBy } = actor.workspace;
    const after = { pausedBy: null };
    await commitChange(services, actor, {
      action: "Resumed sending",
      before: { pausedBy },
      after,
      writes: [["updateWorkspace", id, after]],
    });
    await hintRefunds(services, await services.ledger.run(hastenHeldUp(reachOf(actor).connectionIds, services.now())));
  },
});
