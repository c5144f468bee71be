/** The real Worker, on a database that can be made distant. */
import worker, { Journal as RealJournal, RefundRequest as RealRefundRequest } from "../../src/index.ts";
import { withDistanceRoute, withDistantLedger } from "./distance.ts";

export class Journal extends RealJournal {
  constructor(state, env) {
    super(state, withDistantLedger(env));
  }
}

export class RefundRequest extends RealRefundRequest {
  constructor(state, env) {
    super(state, withDistantLedger(env));
  }
}

export default {
  fetch: withDistanceRoute((request, env, context) => worker.fetch(request, withDistantLedger(env), context)),
  queue: (batch, env, context) => worker.queue(batch, withDistantLedger(env), context),
};
