/** A history that is too long to come up by chance: one customer with many payments, who asks for the oldest back. */
import { HOUR_MS } from "../../src/core/time/calendar.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { askFor } from "./actions/agents.ts";
import { begin } from "./history.ts";
import { sell } from "./shops.ts";

/** Gives the checker, which counts the customer's refunds from its own record, however many payments lie between. */
export async function playRegularCustomer(payments: number, requests: number) {
  const world = await begin({ seed: 1, faultRate: 0, restoreRate: 0, isDeskBusy: false });
  const shop = world.shops[1];
  // Too high for any fault, or any refund made by hand.
  Object.assign(world, { chaotic: false, random: () => 0.99 });
  const limit = { currency: "usd", appliesTo: null, period: "day", amount: 1_000_000 };
  await world.set(shop, {
    operation: addLimit,
    input: { currency: "usd", period: limit.period, amountMinor: limit.amount },
    meaning: ({ limits }) => limits.push(limit),
  });
  await world.set(shop, {
    operation: saveRule,
    input: { currency: "usd", byRuleUpToMinor: 5000 },
    meaning: ({ rules }) =>
      Object.assign(rules, { usd: { byRuleUpTo: 5000, twoApproversAbove: null, refuseAbove: null } }),
  });
  const first = shop.sales.length;
  for (let made = 0; made < payments; made++) {
    const paidAt = world.now - (payments - made) * HOUR_MS;
    await sell(world, shop, {
      email: "regular@customer.example",
      orderId: `R-${made}`,
      amount: 4000 + made,
      currency: "usd",
      paidAt,
    });
  }
  for (const sale of shop.sales.slice(first, first + requests)) {
    askFor(world, sale, { amounts: [100] });
    await world.calm();
    await world.drain();
  }
  return world.checker;
}
