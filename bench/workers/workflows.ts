/**
 * The same product on Cloudflare Workflows. It shares Refundgate's routes, machine, SQL and adapter, so only the design
 * differs: an instance takes the place of the Durable Object and the queue. It starts at the approval, which does not
 * wait for it, gets the provider read that our wake-up message gets, and has one step.
 * It does the same background work on the second queue. It keeps no journal, so it would not survive a restore.
 */
import { WorkflowEntrypoint } from "cloudflare:workers";
import { workOnRefund } from "../../src/features/refunds/consumer.ts";
import { RefundRunner } from "../../src/features/refunds/runner.ts";
import worker from "../../src/index.ts";
import { isGuardFailure } from "../../src/platform/database/guards.ts";
import { Ledger } from "../../src/platform/database/ledger.ts";
import { servicesFor } from "../../src/platform/env.ts";
import { statementsOf } from "../../src/worker/journal/entries.ts";
import { withDistanceRoute, withDistantLedger } from "./distance.ts";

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
    position: async () => 0,
    verify(guards) {
      return this.commit({ guards, writes: [] });
    },
  };
}

function onWorkflows(bindings, context) {
  const env = withDistantLedger(bindings);
  const runners = new Map();
  const getByName = (id) => {
    if (!runners.has(id)) runners.set(id, new RefundRunner(id, servicesFor(adapted, context), NO_NOTE));
    return runners.get(id);
  };
  const sendBatch = ([{ body }]) => env.REFUND_FLOW.create({ params: body });
  const adapted = {
    ...env,
    REFUND_REQUEST: { getByName },
    JOURNAL: { getByName: () => directJournal(env) },
    REFUND_QUEUE: { sendBatch },
  };
  return adapted;
}

export class RefundFlow extends WorkflowEntrypoint {
  async run({ payload }, step) {
    await step.do("send", () => workOnRefund(servicesFor(onWorkflows(this.env, this.ctx), this.ctx), payload));
  }
}

export default {
  fetch: withDistanceRoute((request, env, context) => worker.fetch(request, onWorkflows(env, context), context)),
  queue: (batch, env, context) => worker.queue(batch, onWorkflows(env, context), context),
};
