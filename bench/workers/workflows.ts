/**
 * The same product on Cloudflare Workflows. It shares Refundgate's doors, machine, SQL and adapter, so only the design
 * differs: an instance that waits for the approval takes the place of the Durable Object and the queue. It has the
 * fewest steps that can work, and keeps no journal, so it would not survive a restore.
 */
import { WorkflowEntrypoint } from "cloudflare:workers";
import { app } from "../../src/app.ts";
import { servicesFor } from "../../src/env.ts";
import { statementsOf } from "../../src/ledger/entries.ts";
import { isGuardFailure } from "../../src/ledger/guards.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { workOnRefund } from "../../src/refunds/consumer.ts";
import { RefundRunner } from "../../src/refunds/runner.ts";

const NO_NOTE = { read: () => undefined, async erase() {} };

/** In the journal's place: each entry goes straight to D1. */
function directJournal(env) {
  return {
    async commit(entry) {
      try {
        await new Ledger(env.DB).batch(statementsOf(entry));
        return { outcome: "committed" };
      } catch (error) {
        if (isGuardFailure(error)) return { outcome: "lost_race" };
        throw error;
      }
    },
  };
}

function onWorkflows(env, context) {
  const runners = new Map();
  const getByName = (id) => {
    if (!runners.has(id)) runners.set(id, new RefundRunner(id, servicesFor(adapted, context), NO_NOTE));
    return {
      async execute(call) {
        const reply = await runners.get(id).execute(call);
        if (reply.changed && call.command.type === "request") await env.REFUND_FLOW.create({ id });
        if (reply.changed && call.command.type === "approve")
          await (await env.REFUND_FLOW.get(id)).sendEvent({ type: "approved", payload: {} });
        return reply;
      },
    };
  };
  const adapted = {
    ...env,
    REFUND_REQUEST: { getByName },
    JOURNAL: { getByName: () => directJournal(env) },
    REFUND_QUEUE: { sendBatch: async () => {} },
  };
  return adapted;
}

export class RefundFlow extends WorkflowEntrypoint {
  async run({ instanceId }, step) {
    await step.waitForEvent("approval", { type: "approved", timeout: "7 days" });
    await step.do("send", () =>
      workOnRefund(servicesFor(onWorkflows(this.env, this.ctx), this.ctx), { refundId: instanceId }),
    );
  }
}

export default {
  fetch: (request, env, context) => app.fetch(request, onWorkflows(env, context), context),
  queue() {},
};
