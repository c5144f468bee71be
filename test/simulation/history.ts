/** A random history, and how one is played and judged. */

import * as fc from "fast-check";
import { DAY_MS } from "../../src/core/calendar.ts";
import { reconcile } from "../../src/operations/jobs.ts";
import { addLimit, saveRule } from "../../src/operations/settings/limits.ts";
import { saveMember } from "../../src/operations/settings/members.ts";
import { addTarget } from "../../src/operations/settings/notices.ts";
import { unpause } from "../../src/operations/settings/workspaces.ts";
import { sweep } from "../../src/queues.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, RECEIVER } from "../support/world.ts";
import { ACTIONS, APPROVERS, someLimit, someRule } from "./actions.ts";
import { ChaoticWorld, seededRandom } from "./chaotic-world.ts";
import { clip, flipClipSwitches, stripe } from "./providers.ts";

const weightedNames = Object.entries(ACTIONS).flatMap(([name, { weight }]) => Array(weight).fill(name));
const seed = fc.noShrink(fc.noBias(fc.integer()));

const step = fc.record({
  action: fc.noShrink(fc.noBias(fc.constantFrom(...weightedNames))),
  seed,
  /** How many gates open before the next action. Few leave calls half done, to race with it. */
  gates: fc.noBias(fc.constantFrom(40, 40, 40, 12, 7, 5, 3, 1, 0)),
});

export const history = fc.record({
  seed,
  faultRate: fc.constantFrom(0, 0.01, 0.05),
  steps: fc.array(step, { minLength: 1, maxLength: 70, size: "max" }),
});

const database = new SqliteDatabase();

async function begin({ seed, faultRate }) {
  const world = await new ChaoticWorld(database).setUp();
  world.random = seededRandom(seed);
  // Within 30 days of a refund's success it is still watched, so a history ends well before that.
  world.horizon = world.now + 15 * DAY_MS;
  const provider = world.pick([stripe, stripe, clip]);
  world.provider = provider;
  await provider.prepare(world);
  for (let count = world.pick([1, 2, 3]); count > 0; count--) {
    const payment = await provider.pay(world);
    if (world.random() < 0.6)
      world[provider.name].scriptFaults(payment, [world.pick(provider.faults), world.pick(provider.faults)]);
    world.payments.push(payment);
  }
  if (provider === clip) flipClipSwitches(world);
  if (world.random() < 0.15)
    await world.as(OWNER, addTarget, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
  for (const email of APPROVERS) await world.as(OWNER, saveMember, { email, role: "approver" });
  if (world.random() < 0.5) await world.as(OWNER, addLimit, someLimit(world));
  if (world.random() < 0.5) await world.as(OWNER, saveRule, someRule(world));
  return Object.assign(world, { faultRate, chaotic: true });
}

/** Faults stop, sends are allowed, and the restore runbook is followed. Then only the sweeper and the queue act. */
async function settle(world: ChaoticWorld) {
  await world.calm();
  for (const payment of world.payments) world[world.provider.name].scriptFaults(payment, []);
  Object.assign(world.clip.switches, { ratePerSecond: 0, checkoutAuth: "either" });
  // No webhook helps from here on: everything must be found by watching.
  world.stripe.webhookMode = "drop";
  await world.as(OWNER, unpause);
  if (world.checker.wasRestored) await world.as(OWNER, reconcile);

  for (const days of [0.001, 0.01, 0.2, 1, 1, 15, 31, 1]) {
    world.now += Math.round(days * DAY_MS);
    await sweep(world.services);
    await world.drain();
  }
}

/** Throws if a promise was broken. Otherwise it counts the events that the history reached. */
export async function play(plan): Promise<Record<string, number>> {
  const world = await begin(plan);
  for (const { action, seed, gates } of plan.steps) {
    world.random = seededRandom(seed);
    await ACTIONS[action].act(world);
    await world.run(gates);
  }
  await settle(world);
  world.checker.atTheEnd();

  const bugs = world.logs
    .filter(({ error }) => /^(Type|Range|Reference)Error|SQLITE|SQL logic/.test(error ?? ""))
    .map(({ error }) => error);
  const violations = new Set([...world.checker.violations, ...bugs]);
  if (violations.size > 0) {
    const events = database.all("select at, refund_id, type, status from events order by payment_id, sequence");
    throw new Error([...violations, ...events.map((event) => Object.values(event).join(" "))].join("\n"));
  }
  return world.checker.reached;
}

export async function simulate(parameters: fc.Parameters, onHistory = (_count: number) => {}) {
  const reached: Record<string, number> = {};
  let count = 0;
  const holds = fc.asyncProperty(history, async (plan) => {
    for (const [type, times] of Object.entries(await play(plan))) reached[type] = (reached[type] ?? 0) + times;
    onHistory(++count);
  });
  await fc.assert(holds, parameters);
  return reached;
}
