import type { ChaoticWorld } from "../chaotic-world.ts";
import type { Shop } from "../shops.ts";

/** Something that can happen in or to a shop. Details are drawn from the step's own seed. */
export type Action = { weight: number; act(world: ChaoticWorld, shop: Shop): unknown };

/** Acts on a refund: mostly one that the action suits, sometimes any. */
export function onRefund(weight: number, statuses: string[], act, options = {}): Action {
  return {
    weight,
    act(world, shop) {
      const all = world.record.requestsIn(shop);
      const suited = all.filter(({ status }) => statuses.includes(status));
      const request = world.pick(suited.length > 0 && world.random() < 0.9 ? suited : all);
      if (request) world.spawn((services) => act(world, request, services), options);
    },
  };
}
