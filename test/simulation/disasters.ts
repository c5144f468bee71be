/**
 * How some histories end: the ledger is damaged and then restored, or replaced by one that the journal does not know.
 * Steps are then decided on false facts, so the checker holds only what `checks/disasters.ts` says must survive that.
 */
import { previewResume } from "../../src/features/review/operations/pause.ts";
import { reconcile } from "../../src/features/review/operations/recovery.ts";
import { sweep } from "../../src/worker/cron.ts";
import { OWNER } from "../support/world.ts";
import { AGENT_ACTIONS, repeatAll } from "./actions/agents.ts";
import { OUTAGE_ACTIONS } from "./actions/outages.ts";
import { deliverAllDue, PLATFORM_ACTIONS } from "./actions/platform.ts";
import { PROVIDER_ACTIONS } from "./actions/providers.ts";
import { RESTORE_ACTIONS } from "./actions/restores.ts";
import { approveAll, REVIEWER_ACTIONS } from "./actions/reviewers.ts";
import { pausing, SETTING_ACTIONS } from "./actions/settings.ts";
import { STAFF_REFUND_ACTIONS } from "./actions/staff-refunds.ts";
import type { ChaoticWorld } from "./chaotic-world.ts";
import { checkReconciled, checkReplayEnded, checkShown } from "./checks/disasters.ts";

const DAMAGE = [
  ["delete from events"],
  ["delete from events"],
  ["delete from events where sequence > 1"],
  ["delete from refunds"],
  ["delete from refunds"],
  ["delete from events", "delete from refunds", "delete from usage"],
];

const { request, cancel } = AGENT_ACTIONS;
const { approve, reject, checkNow } = REVIEWER_ACTIONS;
const { deliver, webhooks, crash, replaceObject } = PLATFORM_ACTIONS;
const { pause, limit, member, disableAgent, revoke } = SETTING_ACTIONS;
const WORK = [
  ...[request, request, cancel, approve, reject, checkNow, STAFF_REFUND_ACTIONS.refundLess],
  ...[deliver, webhooks, crash, replaceObject, PLATFORM_ACTIONS.sweep, RESTORE_ACTIONS.replaceJournal],
  ...[pause, limit, member, disableAgent, revoke],
  ...[PROVIDER_ACTIONS.providerFaults, PROVIDER_ACTIONS.refundChanges, OUTAGE_ACTIONS.failJournalStorage],
];

/** Agents retry what they had asked for, reviewers approve what they see, and the queue sends it. */
async function work(world: ChaoticWorld, rounds: number) {
  for (let round = 0; round < rounds; round++) {
    const shop = world.shops[world.random() < 0.8 ? 0 : 1];
    const routine = [repeatAll, approveAll, deliverAllDue].filter(() => world.random() < 0.5);
    for (const act of [world.pick(WORK).act, ...routine]) {
      world.now += 1000;
      await act(world, shop);
      await world.run(world.pick([200, 200, 200, 12]));
    }
  }
}

/** Whatever is under way finishes, and the ledger catches up with any earlier restore. */
async function awaitReplay(world: ChaoticWorld) {
  const { faultRate } = world;
  await world.calm();
  await world.journal().check();
  if (world.journalAlarmAt !== null) await world.journal().alarm();
  return () => Object.assign(world, { faultRate, chaotic: true });
}

async function resumeEverywhere(world: ChaoticWorld) {
  for (const shop of world.shops) {
    const { seen, setAside } = await world.call(shop, OWNER, previewResume);
    checkShown(world.checker, shop, setAside);
    await world.set(shop, { ...pausing(false), input: { choice: "send", ...seen } });
  }
}

async function damageAndRestore(world: ChaoticWorld) {
  const copy = world.backups.take();
  await work(world, world.pick([0, 0, 2]));
  for (const sql of world.pick(DAMAGE)) world.database.all(sql);
  await work(world, world.pick([1, 3, 6]));

  for (let restores = world.pick([1, 1, 2]); restores > 0; restores--) {
    world.restoreTo(copy);
    world.spawn(sweep);
    await world.run(world.pick([5, 40]));
    world.ringAlarm();
    await work(world, world.pick([0, 1]));
    const resumeFaults = await awaitReplay(world);
    checkReplayEnded(world.checker);
    if (world.random() < 0.4) await resumeEverywhere(world);
    resumeFaults();
    await work(world, world.pick([0, 2]));
  }
}

/** An old export is loaded, with a head that is on no chain. */
async function replaceAndReconcile(world: ChaoticWorld) {
  const { record, checker } = world;
  const copy = world.backups.take();
  const policies = world.shops.map(record.policyOf);
  await work(world, world.pick([1, 3, 5]));
  await world.run(world.pick([0, 1000]));

  world.restoreTo(copy);
  world.database.all("update ledger_head set id = 'on no chain'");
  for (const [index, shop] of world.shops.entries())
    record.changePolicy(shop, (policy) => Object.assign(policy, structuredClone(policies[index]), { isPaused: true }));
  world.spawn(sweep);
  await work(world, 1);

  const resumeFaults = await awaitReplay(world);
  checker.expect((await world.journal().check()) === "unknown_head", "P10: an unknown ledger stayed open");
  checker.disaster.reconciledTick = record.tick();
  await reconcile(world.services, OWNER);
  checkReconciled(checker);
  resumeFaults();
  await work(world, 1);
}

const DISASTERS = { damage: damageAndRestore, "unknown head": replaceAndReconcile };

export async function playDisaster(world: ChaoticWorld, kind: keyof typeof DISASTERS) {
  (await awaitReplay(world))();
  world.checker.disaster = { kind };
  world.checker.count(kind);
  await DISASTERS[kind](world);

  // The owner resumes, and everyone tries again what the ledger may have forgotten.
  const resumeFaults = await awaitReplay(world);
  await resumeEverywhere(world);
  resumeFaults();
  await work(world, 3);
}
