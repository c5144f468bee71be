/** What agents do, in their own workspace and in the other. */
import { recordPayment } from "../../../src/features/payments/operations/payments.ts";
import { listRefunds } from "../../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../../src/features/refunds/operations/payment-refunds.ts";
import { cancelRefund, getRefund, requestRefund } from "../../../src/features/refunds/operations/refunds.ts";
import { approveRefund, checkRefund, getReview, rejectRefund } from "../../../src/features/review/operations/review.ts";
import { refundLess, requestAsStaff } from "../../../src/features/review/operations/staff-refunds.ts";
import { OWNER } from "../../support/world.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import { checkRepeat } from "../checks/requests.ts";
import { isOpenOrPaid } from "../record/record.ts";
import { relatedTo, type Sale, type Shop } from "../shops.ts";
import { type Action, onRefund } from "./action.ts";
import { deliverAllDue } from "./platform.ts";

function send(world: ChaoticWorld, ask, key = world.keyOf(ask.sale.shop, ask.agent)) {
  ask.keys.push(key);
  world.spawn(async (services) => {
    const answer = await world.call(ask.sale.shop, ask.agent, requestRefund, ask.input, services, key);
    ask.first ??= answer;
    // A ledger that has lost the request takes its key as new.
    if (!world.checker.disaster) checkRepeat(world.checker, ask.first.replayed ? answer : ask.first, answer);
  });
}

export function repeatAll(world: ChaoticWorld, { asks }: Shop) {
  for (const ask of [...asks.values()].filter(({ maker }) => !maker).slice(-4)) send(world, ask);
}

const AMOUNTS = [null, 1000, 1500, 2000, 2500, 2500, 4000, 6000];

export const someCancellation = (world: ChaoticWorld, { subscriptionId }: Sale) =>
  subscriptionId && world.pick(["now", "at_period_end", undefined, undefined, undefined]);

export function askFor(
  world: ChaoticWorld,
  sale: Sale,
  {
    amounts = AMOUNTS,
    agent = world.pick(sale.shop.agents),
    key = undefined,
    cancels = someCancellation(world, sale),
    requestKey = `key-${sale.shop.asks.size}`,
  } = {},
) {
  const { asks } = sale.shop;
  const amountMinor = world.pick(amounts);
  const input = {
    paymentId: sale.id,
    requestKey,
    reference: `ticket-${asks.size}`,
    ...(cancels && { cancelSubscription: cancels }),
    ...(amountMinor ? { amountMinor } : { full: true }),
  };
  asks.set(input.requestKey, { sale, agent, input, keys: [], tick: world.record.tick() });
  send(world, asks.get(input.requestKey), key);
}

/** Someone of the other shop tries this one's ids. Every such call must be refused, or find nothing. */
async function trespass(world: ChaoticWorld, { id, shop, sale }, services) {
  const other = world.shops.find((each) => each !== shop);
  const agent = world.pick(other.agents);
  const paymentId = world.pick(sale.names);
  const { digest } = await world.call(shop, OWNER, getReview, { id });
  const [who, operation, input] = world.pick([
    [agent, requestRefund, { paymentId, requestKey: world.pick([...shop.asks.keys()]), amountMinor: 1000 }],
    [agent, getPayment, { paymentId }],
    [agent, listRefunds, { query: id }],
    [other.recorder, recordPayment, { providerPaymentId: sale.id }],
    [world.pick([agent, other.admin]), world.pick([getRefund, cancelRefund]), { id }],
    [other.admin, world.pick([getReview, rejectRefund, checkRefund]), { id }],
    [other.admin, approveRefund, { id, digest }],
    [other.admin, refundLess, { id, digest, amountMinor: 500 }],
    [other.admin, requestAsStaff, { paymentId, requestKey: "trespass", amountMinor: 500 }],
  ]);
  const place = who === other.admin ? world.pick(world.shops) : other;
  const answer = await world.call(place, who, operation, input, services);
  world.checker.expect(answer?.data?.length === 0, `P8: ${who} reached into another workspace`);
}

export const AGENT_ACTIONS: Record<string, Action> = {
  request: { weight: 15, act: (world, shop) => askFor(world, world.pick(shop.sales)) },
  requestOnRelated: {
    weight: 5,
    async act(world, shop) {
      const sale = world.pick(shop.sales);
      for (const each of [sale, ...relatedTo(sale)]) askFor(world, each, { amounts: [1000, 2500, 4000] });
      // In step, so that each is decided before the other is stored, and their sends race too.
      await world.runInStep(world.pick([6, 10, 16]));
      deliverAllDue(world);
      await world.runInStep(world.pick([0, 30]));
    },
  },
  requestAnew: {
    weight: 3,
    act(world, shop) {
      const ended = world.record.requestsIn(shop).filter((request) => !isOpenOrPaid(request, world.now));
      if (ended.length > 0) askFor(world, world.pick(ended).sale);
    },
  },
  repeatRequest: {
    weight: 3,
    act(world, { asks }) {
      const ask = world.pick([...asks.values()].filter(({ maker }) => !maker));
      if (ask) send(world, ask);
    },
  },
  cancel: onRefund(2, ["approved", "submitting", "outcome_unknown"], (world, request, services) =>
    world.press(request, { button: "cancel", who: request.maker ?? request.agent }, cancelRefund, {}, services),
  ),
  read: onRefund(2, ["approved", "outcome_unknown"], (world, { id, shop }, services) =>
    world.call(shop, world.pick(shop.agents), getRefund, { id }, services),
  ),
  recordAgain: {
    weight: 1,
    act(world, shop) {
      const input = { providerPaymentId: world.pick(shop.sales).id };
      world.spawn((services) => world.call(shop, shop.recorder, recordPayment, input, services));
    },
  },
  trespass: onRefund(3, ["awaiting_approval", "approved"], trespass),
};
