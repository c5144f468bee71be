/** What happens at a provider without Refundgate. */
import type { Action } from "./action.ts";

/** The provider refuses some of these, and then nothing has happened. */
function atProvider(weight: number, act): Action {
  return {
    weight,
    act(world, shop) {
      try {
        act(world, world.pick(shop.sales), world[shop.provider.name]);
      } catch (error) {
        if (!error.reply) throw error;
      }
    },
  };
}

export const PROVIDER_ACTIONS: Record<string, Action> = {
  providerFaults: atProvider(7, (world, { id, shop }, standIn) =>
    standIn.scriptFaults(
      id,
      [0, 1, 2].map(() => world.pick(shop.provider.faults)),
    ),
  ),
  outsideRefund: atProvider(3, (world, { id }, standIn) =>
    standIn.refundOutside(id, world.pick([500, 2500, 2500, 10_000])),
  ),
  dispute: atProvider(1, (world, sale, standIn) => {
    sale.wasDisputed = true;
    standIn.dispute(sale.id, { refundable: world.random() < 0.7 });
  }),
  providerApproves: atProvider(1, (world, { id }, standIn) => standIn.decideApproval?.(id, world.random() < 0.7)),
  refundChanges: atProvider(2, (world, { id, shop }, standIn) => {
    const made = world.pick(shop.provider.refundsOf(world, id).filter(({ state }) => state !== "failed"));
    if (made) standIn.setRefundStatus?.(made.id, world.pick(["failed", "succeeded", "requires_action", "canceled"]));
  }),
};
