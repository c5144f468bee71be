/** Refunds that people ask for: a smaller one in the place of another, or one of their own. */
import { digestOf } from "../../../src/core/ids.ts";
import { requestRefund } from "../../../src/features/refunds/operations/refunds.ts";
import { refundLess, requestAsStaff } from "../../../src/features/review/operations/staff-refunds.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import { STAFF_NOTE } from "../checks/answers.ts";
import type { Request } from "../record/record.ts";
import type { Shop } from "../shops.ts";
import { type Action, onRefund } from "./action.ts";
import { askFor, someCancellation } from "./agents.ts";
import { approve, pageOf, someReviewer } from "./reviewers.ts";
import { byOwner, makersVoting } from "./settings.ts";

/** By one reviewer, by one who taps twice, or by two at once. */
async function pressRefundLess(world: ChaoticWorld, request: Request) {
  const { digest, ...sight } = await pageOf(world, request, 0.4);
  const choose = () => ({
    who: someReviewer(world, request.shop),
    cancels: request.cancels,
    amount: world.pick([500, 900, request.amount - 100, request.amount - 100, request.amount]),
  });
  const first = choose();
  for (const { who, amount, cancels } of world.pick([[first], [first, first], [first, choose()]])) {
    const input = {
      digest,
      amountMinor: amount,
      cancelSubscription: cancels,
      message: "One mug was whole.",
      note: STAFF_NOTE,
    };
    world.spawn((services) =>
      world.press(request, { button: "less", who, amount, cancels, ...sight }, refundLess, input, services),
    );
  }
  if (world.random() < 0.2) world.spawn((services) => approve(world, request, services));
}

/** An agent knows how the key is made, but not the workspace's salt. */
function takeDerivedKey(world: ChaoticWorld, { id, requestKey, sale, shop }: Request) {
  const guess = `${requestKey}:less-${digestOf("", id).slice(0, 12)}`;
  if (!shop.asks.has(guess)) askFor(world, sale, { amounts: [300], requestKey: guess });
}

function sendForm(world: ChaoticWorld, shop: Shop, ask) {
  world.spawn(async (services) => {
    const { refund } = await world.call(shop, ask.maker, requestAsStaff, ask.input, services);
    ask.first ??= refund;
    world.checker.expect(refund.id === ask.first.id, "P1: a form that was sent twice made two requests");
    const request = world.record.request(refund.id);
    for (let taps = world.pick([0, 1, 2]); taps > 0; taps--) await approve(world, request, services, ask.maker);
  });
}

export const STAFF_REFUND_ACTIONS: Record<string, Action> = {
  refundLess: onRefund(5, ["awaiting_approval"], pressRefundLess),
  refundLessAfterGuess: onRefund(1, ["awaiting_approval"], (world, request) => {
    takeDerivedKey(world, request);
    return pressRefundLess(world, request);
  }),
  /** The agent has read the smaller request's key, and asks under it. */
  askUnderDerivedKey: {
    weight: 1,
    act(world, shop) {
      const smaller = world.pick(world.record.requestsIn(shop).filter(({ replaces }) => replaces));
      if (!smaller) return;
      const { id, sale, requestKey, reference, amount, cancels } = smaller;
      const input = {
        paymentId: sale.id,
        requestKey,
        reference,
        cancelSubscription: cancels,
        amountMinor: world.pick([amount, amount + 100]),
      };
      world.spawn(async (services) => {
        const answer = await world.call(shop, world.pick(shop.agents), requestRefund, input, services);
        const isSame = answer.replayed && answer.id === id && input.amountMinor === amount;
        world.checker.expect(isSame, "P1: a derived key gave another request");
      });
    },
  },
  makersMayVote: byOwner(1, (world) => [makersVoting(world.random() < 0.6)]),
  requestAsStaff: {
    weight: 4,
    act(world, shop) {
      const sale = world.pick(shop.sales);
      const requestKey = `key-${shop.asks.size}`;
      const input = {
        paymentId: sale.id,
        requestKey,
        amountMinor: world.pick([1000, 2500, 4000, 6000]),
        cancelSubscription: someCancellation(world, sale),
        note: STAFF_NOTE,
      };
      const ask = { sale, agent: "staff", maker: someReviewer(world, shop), input, tick: world.record.tick() };
      shop.asks.set(requestKey, ask);
      for (let sends = world.pick([1, 1, 2]); sends > 0; sends--) sendForm(world, shop, ask);
    },
  },
};
