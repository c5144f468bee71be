/** What the queue, the clock, the runtime and the operator do. */
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../src/core/time/calendar.ts";
import { sweep } from "../../../src/worker/cron.ts";
import { STRIPE_KEY } from "../../support/world.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";
import type { Action } from "./action.ts";

function takeMessage(world: ChaoticWorld) {
  const message = world.pick(world.queue);
  if (!message) return null;
  world.queue.splice(world.queue.indexOf(message), 1);
  world.now = Math.max(world.now, message.at);
  return message;
}

export function deliverAllDue(world: ChaoticWorld) {
  const due = world.queue.filter(({ at }) => at <= world.now);
  world.queue = world.queue.filter((message) => !due.includes(message));
  for (const message of due) world.spawn((services) => world.deliver(message, services));
  return due;
}

export const PLATFORM_ACTIONS: Record<string, Action> = {
  deliver: {
    weight: 24,
    act(world) {
      const message = takeMessage(world);
      for (let copies = world.pick([1, 1, 1, 2]); message && copies > 0; copies--)
        world.spawn((services) => world.deliver(message, services));
    },
  },
  deliverAllAtOnce: { weight: 4, act: deliverAllDue },
  loseMessage: { weight: 1, act: (world) => world.queue.shift() },
  sweep: { weight: 4, act: (world) => world.spawn(sweep) },
  webhooks: {
    weight: 4,
    async act(world) {
      world.stripe.webhookMode = world.pick(["normal", "normal", "drop", "repeat", "reorder"]);
      await world.stripe.tick();
      for (const webhook of world.webhooks.splice(0)) await world.deliverWebhook(webhook);
    },
  },
  wait: {
    weight: 7,
    act(world) {
      world.now +=
        world.pick([
          1000,
          5000,
          45_000,
          2 * MINUTE_MS,
          2 * MINUTE_MS,
          61 * MINUTE_MS,
          61 * MINUTE_MS,
          25 * HOUR_MS,
          8 * DAY_MS,
        ]) *
        (world.now < world.horizon);
    },
  },

  crash: {
    weight: 2,
    act(world) {
      const gate = world.pick(world.gates);
      const [id] = [...world.runners].find(([, runner]) => runner.process === gate?.process) ?? [];
      if (id) world.resetObject(id, false);
      else if (gate && gate.process === world.keeper?.process) world.resetJournal(false);
      else if (gate) gate.process.alive = false;
    },
  },
  replaceObject: {
    weight: 2,
    act: (world) => world.runners.size > 0 && world.resetObject(world.pick([...world.runners.keys()]), true),
  },
  repeatReport: {
    weight: 3,
    act(world) {
      const report = world.pick(world.reports);
      if (report) world.spawn((services) => services.refundObject(report.id).execute(report.call));
    },
  },

  mixUpSecrets: {
    weight: 1,
    act(world) {
      world.vars.PROVIDER_STRIPE = world.random() < 0.3 ? world.vars.PROVIDER_ABROAD : STRIPE_KEY;
    },
  },
};
