/** A random history, and how one is played and judged. */

import { setImmediate as turn } from "node:timers/promises";
import * as fc from "fast-check";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { getReceipt } from "../../src/features/refunds/operations/receipts.ts";
import { getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { sweep } from "../../src/worker/cron.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { OWNER, RECEIVER, STRIPE_KEY } from "../support/world.ts";
import type { Action } from "./actions/action.ts";
import { AGENT_ACTIONS } from "./actions/agents.ts";
import { BULK_ACTIONS, readReports } from "./actions/bulk.ts";
import { FOLLOW_UP_ACTIONS, turnOnFollowUps } from "./actions/follow-ups.ts";
import { OUTAGE_ACTIONS } from "./actions/outages.ts";
import { PLATFORM_ACTIONS } from "./actions/platform.ts";
import { PROVIDER_ACTIONS } from "./actions/providers.ts";
import { REMOVAL_ACTIONS, restoringAll } from "./actions/removal.ts";
import { RESTORE_ACTIONS } from "./actions/restores.ts";
import { RESUME_ACTIONS } from "./actions/resuming.ts";
import { REVIEWER_ACTIONS } from "./actions/reviewers.ts";
import { disabling, newLimit, newMember, newRule, pausing, SETTING_ACTIONS } from "./actions/settings.ts";
import { STAFF_REFUND_ACTIONS } from "./actions/staff-refunds.ts";
import { Backups } from "./backups.ts";
import { ChaoticWorld, seededRandom } from "./chaotic-world.ts";
import { watchEvents } from "./checks/checker.ts";
import { checkEndingOfDisaster } from "./checks/disasters.ts";
import { checkEnding } from "./checks/ending.ts";
import { PasskeyChecks } from "./checks/passkeys.ts";
import { checkStatement } from "./checks/statement.ts";
import { playDisaster } from "./disasters.ts";
import { clip, flipClipSwitches } from "./providers.ts";
import { makeRepeatable } from "./repeatable.ts";
import { homeShop, issueKeys, openShopAbroad, type Shop, sell } from "./shops.ts";

const ACTIONS = {
  ...AGENT_ACTIONS,
  ...REVIEWER_ACTIONS,
  ...SETTING_ACTIONS,
  ...REMOVAL_ACTIONS,
  ...PLATFORM_ACTIONS,
  ...PROVIDER_ACTIONS,
  ...RESTORE_ACTIONS,
  ...OUTAGE_ACTIONS,
};
/** These are much of what happens in one history of four. Spread over all, they would seldom meet each other. */
const DESK_ACTIONS = { ...STAFF_REFUND_ACTIONS, ...BULK_ACTIONS, ...RESUME_ACTIONS };

function nameFrom(actions: Record<string, Action>) {
  const weightedNames = Object.entries(actions).flatMap(([name, { weight }]) => Array(weight).fill(name));
  return fc.noShrink(fc.noBias(fc.constantFrom(...weightedNames)));
}

const seed = fc.noShrink(fc.noBias(fc.integer()));

const step = fc.record({
  action: nameFrom(ACTIONS),
  deskAction: nameFrom(DESK_ACTIONS),
  followUpAction: nameFrom(FOLLOW_UP_ACTIONS),
  seed,
  /** How many gates open before the next action. Few leave calls half done, to race with it. */
  gates: fc.noBias(fc.constantFrom(70, 70, 70, 70, 20, 11, 7, 4, 1, 0)),
});

export const history = fc.record({
  seed,
  faultRate: fc.constantFrom(0, 0.01, 0.05),
  restoreRate: fc.constantFrom(0, 0, 0.02, 0.1),
  isDeskBusy: fc.noBias(fc.constantFrom(false, false, false, true)),
  disaster: fc.noBias(fc.constantFrom(...Array(15).fill(null), ...Array(4).fill("damage"), "unknown head")),
  steps: fc.array(step, { minLength: 1, maxLength: 70, size: "max" }),
});

const database = new SqliteDatabase();
const backups = new Backups(database);
watchEvents(database);

async function stock(world: ChaoticWorld, shop: Shop, sales: number) {
  for (let count = 0; count < sales; count++) await sell(world, shop);
  await world.set(shop, newMember(shop.admin, "admin"));
  for (const email of shop.approvers) await world.set(shop, newMember(email, "approver"));
  for (const currency of new Set(shop.sales.map((sale) => sale.currency))) {
    if (world.random() < 0.8) await world.set(shop, newLimit(world, shop, currency));
    if (world.random() < 0.85) await world.set(shop, newRule(world, shop, currency));
  }
}

export async function begin({ seed, faultRate, restoreRate, isDeskBusy }) {
  makeRepeatable(database, seed);
  const world = await new ChaoticWorld(database, backups).setUp();
  // Even the shortest timer leaves the processor idle for a millisecond.
  world.services.sleep = () => turn();
  world.random = seededRandom(seed);
  // Within 30 days of a refund's success it is still watched, so a history ends well before that.
  world.horizon = world.now + 15 * DAY_MS;
  const [home, abroad] = [homeShop(world), await openShopAbroad(world)];
  world.shops = [home, abroad];
  await home.provider.prepare(world);
  for (const shop of world.shops) issueKeys(world, shop);
  database.all("update workspaces set salt = 'salt of ' || id");
  if (seed % 4 === 0) world.passkeys = new PasskeyChecks(world);
  world.hasSubscriptions = seed % 5 === 0;
  backups.clear();
  backups.take();
  for (const name of isDeskBusy ? ["cat", "dan", "eve"] : [])
    await sell(world, home, { orderId: `B-${name}`, email: `${name}@customer.example` });
  await stock(world, home, world.pick([1, 2, 3, 4]));
  await stock(world, abroad, world.pick([1, 2]));
  if (world.hasSubscriptions) await turnOnFollowUps(world);
  if (home.provider === clip) flipClipSwitches(world);
  home.hasChannel = world.random() < 0.2;
  if (home.hasChannel)
    await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
  return Object.assign(world, { faultRate, restoreRate, chaotic: true });
}

/** Faults stop and sends are allowed. Then only the sweeper and the queue act. */
async function settle(world: ChaoticWorld) {
  await world.calm();
  for (const { provider, sales } of world.shops) for (const { id } of sales) world[provider.name].scriptFaults(id, []);
  world.vars.PROVIDER_STRIPE = STRIPE_KEY;
  Object.assign(world.clip.switches, { ratePerSecond: 0, checkoutAuth: "either" });
  // No webhook helps from here on: everything must be found by watching.
  world.stripe.webhookMode = "drop";
  // One tick of the cron must be enough to open the ledger.
  await world.journal().check();
  if (world.journalAlarmAt !== null) await world.journal().alarm();
  for (const shop of world.shops) await world.set(shop, pausing(false));

  await sweepAfter(world, [0.001, 0.01, 0.2, 1, 1]);
  // Reports are kept for only 30 days.
  if (!world.checker.disaster) await readReports(world);
  await sweepAfter(world, [15, 31, 1]);
}

async function sweepAfter(world: ChaoticWorld, gapsInDays: number[]) {
  for (const days of gapsInDays) {
    world.now += Math.round(days * DAY_MS);
    await sweep(world.services);
    await world.drain();
  }
}

/** Each answer is checked as it is given. Signing is slow, so one receipt stands for all. */
async function readAsAgents(world: ChaoticWorld) {
  const requests = world.shops.flatMap(world.record.requestsIn);
  const signed = world.pick(requests);
  for (const { id, shop, maker, agent: asker } of requests) {
    const agent = maker ? shop.agents[0] : asker;
    if (world.record.policyOf(shop).disabled[agent]) await world.set(shop, disabling(agent, false));
    await world.call(shop, agent, getRefund, { id });
    if (id === signed.id) await world.call(shop, agent, getReceipt, { id });
  }
}

async function end(world: ChaoticWorld) {
  await settle(world);
  // Only now, so that what was archived had to be watched to its end.
  for (const shop of world.shops) for (const change of restoringAll(world, shop)) await world.set(shop, change);
  await readAsAgents(world);
  checkEnding(world.checker);
  await checkStatement(world.checker, world.shops[world.random() < 0.8 ? 0 : 1]);
}

async function endInDisaster(world: ChaoticWorld, kind) {
  await playDisaster(world, kind);
  await settle(world);
  checkEndingOfDisaster(world.checker);
}

/** Throws if a promise was broken. Otherwise it counts the events that the history reached. */
export async function play(plan): Promise<Record<string, number>> {
  const world = await begin(plan);
  for (const { action, deskAction, followUpAction, seed, gates } of plan.steps) {
    world.random = seededRandom(seed);
    const usual = plan.isDeskBusy && world.random() < 0.4 ? DESK_ACTIONS[deskAction] : ACTIONS[action];
    const { act } = world.hasSubscriptions && world.random() < 0.25 ? FOLLOW_UP_ACTIONS[followUpAction] : usual;
    await act(world, world.shops[world.random() < 0.8 ? 0 : 1]);
    await world.run(gates);
    // The ledger mostly opens again soon, or the rest of the history would be all refusals.
    if (world.journalAlarmAt !== null && world.random() < 0.6) {
      world.ringAlarm();
      await world.run(gates);
    }
  }
  try {
    await (plan.disaster ? endInDisaster(world, plan.disaster) : end(world));
    world.checker.followUps.atEnd();
  } catch (error) {
    world.checker.fail(`unexpected ${error.stack}`);
  }

  const bugs = world.logs
    .filter(({ error }) => /^(Type|Range|Reference)Error|SQLITE(?!_BUSY)|SQL logic/.test(error ?? ""))
    .map(({ error }) => error);
  const violations = new Set([...world.checker.violations, ...bugs]);
  if (violations.size > 0) {
    const events = database.all("select at, refund_id, type, status from events order by payment_id, sequence");
    throw new Error([...violations, ...events.map((event) => Object.values(event).join(" "))].join("\n"));
  }
  return world.checker.reached;
}

/** Shrinks the history if it fails. */
export function replay(seed: number, path: string) {
  const holds = fc.asyncProperty(history, async (plan) => void (await play(plan)));
  return fc.assert(holds, { numRuns: 1, seed, path });
}
