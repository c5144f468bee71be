/** What happens in a history whose Stripe payments are subscriptions' invoices. */
import { HOUR_MS, MINUTE_MS } from "../../../src/core/time/calendar.ts";
import { saveFollowUps } from "../../../src/features/workspaces/operations/follow-ups.ts";
import { FOLLOW_UP_FAULTS } from "../../../src/sandbox/stripe/follow-up-faults.ts";
import { sweep } from "../../../src/worker/cron.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import type { Sale, Shop } from "../shops.ts";
import type { Action } from "./action.ts";
import { askFor } from "./agents.ts";
import { deliverAllDue } from "./platform.ts";
import { approveAll } from "./reviewers.ts";
import { byOwner, type Change } from "./settings.ts";

export function choosingFollowUps({ connectionId }: Shop, cancellation: string, creditNotes: string): Change {
  const choice = { cancellation, creditNotes };
  return {
    operation: saveFollowUps,
    input: { connectionId, ...choice },
    meaning: (policy) => Object.assign(policy, choice),
  };
}

export async function turnOnFollowUps(world: ChaoticWorld) {
  const { unconfirmed } = world.stripe;
  for (const name of ["linksRefundTwice", "linksPendingRefund", "deletesScheduledSubscription"])
    unconfirmed[name] = world.random() < 0.5;
  unconfirmed.linkedRefundIsCreditable = world.random() < 0.8;
  for (const shop of world.shops.filter(({ provider }) => provider.name === "stripe"))
    await world.set(shop, choosingFollowUps(shop, "on", world.pick(["silent", "emailed"])));
}

function scriptFaults(world: ChaoticWorld, { subscriptionId, invoiceId }: Sale) {
  const someFaults = () => [0, 1].slice(world.pick([0, 1])).map(() => world.pick(FOLLOW_UP_FAULTS));
  for (const id of [subscriptionId, invoiceId]) world.stripe.scriptFollowUpFaults(id, someFaults());
}

function onSubscription(weight: number, act: (world: ChaoticWorld, sale: Sale) => unknown): Action {
  return {
    weight,
    act(world, shop) {
      const sale = world.pick(shop.sales);
      return sale.subscriptionId && act(world, sale);
    },
  };
}

export const FOLLOW_UP_ACTIONS: Record<string, Action> = {
  refundAndCancel: onSubscription(5, async (world, sale) => {
    if (world.random() < 0.6) scriptFaults(world, sale);
    askFor(world, sale, { amounts: [1000, 2500], cancels: world.pick(["now", "at_period_end"]) });
    for (const next of [approveAll, deliverAllDue, deliverAllDue]) {
      await world.run(120);
      next(world, sale.shop);
    }
  }),
  followUpFaults: onSubscription(1, scriptFaults),
  tryAgain: {
    weight: 3,
    async act(world) {
      if (world.now < world.horizon) world.now += world.pick([2 * MINUTE_MS, 5 * MINUTE_MS, 25 * HOUR_MS]);
      world.spawn(sweep);
      await world.run(120);
      deliverAllDue(world);
    },
  },
  /** The customer takes back an end that is still to come, or sets one. */
  changeInPortal: onSubscription(2, (world, { subscriptionId }) => {
    const { status, cancelAt, periodEnds } = world.stripe.followUps.subscription(subscriptionId);
    if (status === "canceled" || (!cancelAt && world.random() < 0.8)) return;
    world.checker.followUps.changedOutside.add(subscriptionId);
    const change = { cancelAt: cancelAt ? undefined : Math.min(...periodEnds), cancelsAtPeriodEnd: false };
    world.stripe.followUps.changeSubscription(subscriptionId, change);
  }),
  chooseFollowUps: byOwner(1, (world, shop) => [
    choosingFollowUps(shop, world.pick(["on", "on", "off"]), world.pick(["silent", "emailed", "off"])),
  ]),
};
