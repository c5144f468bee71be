/** All that can happen in a history, each with its weight. Details are drawn from the step's own seed. */

import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/calendar.ts";
import { cancelRefund, requestRefund } from "../../src/operations/refunds.ts";
import { approveRefund, checkRefund, getReview, rejectRefund, resolveRefund } from "../../src/operations/review.ts";
import { setAgentDisabled } from "../../src/operations/settings/agents.ts";
import { addLimit, changeLimit, saveRule } from "../../src/operations/settings/limits.ts";
import { removeMember, saveMember } from "../../src/operations/settings/members.ts";
import { pause, unpause } from "../../src/operations/settings/workspaces.ts";
import { sweep } from "../../src/queues.ts";
import { AGENTS, OWNER } from "../support/world.ts";
import type { ChaoticWorld } from "./chaotic-world.ts";

type Action = { weight: number; act(world: ChaoticWorld): unknown };

/** Mostly one that the action suits, sometimes any. */
function someRefund(world: ChaoticWorld, ...statuses: string[]) {
  const rows = world.database.all("select id, status, agent_id from refunds order by request_key");
  const suited = rows.filter(({ status }) => statuses.includes(status));
  return world.pick(suited.length > 0 && world.random() < 0.9 ? suited : rows);
}

function onRefund(weight: number, statuses: string[], act): Action {
  return {
    weight,
    act(world) {
      const refund = someRefund(world, ...statuses);
      if (refund) world.spawn((services) => act(world, refund, services));
    },
  };
}

/** The provider refuses some of these, and then nothing has happened. */
function atProvider(weight: number, act): Action {
  return {
    weight,
    act(world) {
      try {
        act(world, world.pick(world.payments), world[world.provider.name]);
      } catch (error) {
        if (!error.reply) throw error;
      }
    },
  };
}

function ask(world: ChaoticWorld, request) {
  world.spawn(async (services) => {
    const answer = await world.as(request.agent, requestRefund, request.input, services);
    request.first ??= answer;
    world.checker.afterAnswer(request.first.replayed ? answer : request.first, answer);
  });
}

async function approve(world: ChaoticWorld, { id }, services) {
  const email = world.pick([OWNER, OWNER, ...APPROVERS]);
  const { digest } = await world.as(OWNER, getReview, { id });
  await world.as(email, approveRefund, { id, digest }, services);
}

function byOwner(weight: number, choose): Action {
  return {
    weight,
    act(world) {
      const [operation, input] = choose(world);
      world.spawn((services) => world.as(OWNER, operation, input, services));
    },
  };
}

export const APPROVERS = ["first@sample.example", "second@sample.example"];

export function someLimit(world: ChaoticWorld) {
  const scope = { appliesTo: world.pick([null, null, ...AGENTS]), period: world.pick(["day", "total"]) };
  return { currency: world.provider.currency, amount: world.pick(["40", "75", "200"]), ...scope };
}

export function someRule(world: ChaoticWorld) {
  const [byRuleUpTo, twoApproversAbove, refuseAbove] = ["25", "50", "90"].map((amount) => world.pick([amount, null]));
  return { currency: world.provider.currency, byRuleUpTo, twoApproversAbove, refuseAbove };
}

function takeMessage(world: ChaoticWorld) {
  const message = world.pick(world.queue);
  if (!message) return null;
  world.queue.splice(world.queue.indexOf(message), 1);
  world.now = Math.max(world.now, message.at);
  return message;
}

export const ACTIONS: Record<string, Action> = {
  request: {
    weight: 12,
    act(world) {
      const amount = world.pick([
        { full: true },
        ...[1000, 1500, 2500, 4000, 6000].map((amountMinor) => ({ amountMinor })),
      ]);
      const input = { paymentId: world.pick(world.payments), requestKey: `key-${world.requests.size}`, ...amount };
      world.requests.set(input.requestKey, { agent: world.pick(AGENTS), input });
      ask(world, world.requests.get(input.requestKey));
    },
  },
  repeatRequest: {
    weight: 3,
    act: (world) => world.requests.size > 0 && ask(world, world.pick([...world.requests.values()])),
  },
  approve: onRefund(16, ["awaiting_approval"], approve),
  approveAllAtOnce: {
    weight: 3,
    act(world) {
      const waiting = world.database.all(
        "select id from refunds where status = 'awaiting_approval' order by request_key",
      );
      for (const refund of waiting) world.spawn((services) => approve(world, refund, services));
    },
  },
  reject: onRefund(1, ["awaiting_approval"], (world, { id }, services) =>
    world.as(OWNER, rejectRefund, { id }, services),
  ),
  cancel: onRefund(2, ["approved", "submitting", "outcome_unknown"], (world, { id, agent_id }, services) =>
    world.as(agent_id, cancelRefund, { id }, services),
  ),
  checkNow: onRefund(2, ["submitting", "outcome_unknown", "pending"], (world, { id }, services) =>
    world.as(OWNER, checkRefund, { id }, services),
  ),
  resolve: onRefund(3, ["outcome_unknown"], (world, { id }, services) =>
    world.as(
      OWNER,
      resolveRefund,
      { id, outcome: world.pick(["refunded", "not_refunded"]), note: "A guess" },
      services,
    ),
  ),

  deliver: {
    weight: 24,
    act(world) {
      const message = takeMessage(world);
      for (let copies = world.pick([1, 1, 1, 2]); message && copies > 0; copies--)
        world.spawn((services) => world.deliver(message, services));
    },
  },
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

  pause: byOwner(2, (world) => [world.pick([pause, unpause, unpause]), {}]),
  limit: byOwner(2, (world) => {
    const limit = world.pick(world.database.all("select id from limits"));
    return limit && world.random() < 0.6
      ? [changeLimit, { limitId: limit.id, amount: someLimit(world).amount }]
      : [addLimit, someLimit(world)];
  }),
  rule: byOwner(2, (world) => [saveRule, someRule(world)]),
  member: byOwner(2, (world) => {
    const email = world.pick(APPROVERS);
    const ceilings = { [world.provider.currency]: world.pick(["30", ""]) };
    return world.pick([
      [removeMember, { email }],
      [saveMember, { email, role: "approver", ceilings, replaces: true }],
    ]);
  }),
  disableAgent: byOwner(1, (world) => [
    setAgentDisabled,
    { agentId: world.pick(AGENTS), disabled: world.random() < 0.6 },
  ]),

  snapshot: {
    weight: 2,
    async act(world) {
      world.saved = await world.snapshot();
    },
  },
  restore: {
    weight: 1,
    async act(world) {
      if (!world.saved) return;
      world.checker.wasRestored = true;
      await world.restore(world.saved);
      await world.startCatchUps();
    },
  },

  providerFaults: atProvider(7, (world, payment, standIn) =>
    standIn.scriptFaults(
      payment,
      [0, 1, 2].map(() => world.pick(world.provider.faults)),
    ),
  ),
  outsideRefund: atProvider(2, (world, payment, standIn) =>
    standIn.refundOutside(payment, world.pick([500, 2500, 10_000])),
  ),
  dispute: atProvider(1, (world, payment, standIn) => standIn.dispute(payment, { refundable: world.random() < 0.7 })),
  providerApproves: atProvider(1, (world, payment, standIn) => standIn.decideApproval?.(payment, world.random() < 0.7)),
  refundChanges: atProvider(2, (world, payment, standIn) => {
    const made = world.pick(world.provider.refundsOf(world, payment).filter(({ state }) => state !== "failed"));
    if (made) standIn.setRefundStatus?.(made.id, world.pick(["failed", "succeeded", "requires_action", "canceled"]));
  }),
};
