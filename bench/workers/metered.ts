/** The real Worker, with every billable operation counted. Locally the Worker and its objects share one isolate. */
import { DAY_MS } from "../../src/core/time/calendar.ts";
import worker, { Journal as RealJournal, RefundRequest as RealRefundRequest } from "../../src/index.ts";
import { journalOf } from "../../src/platform/env.ts";

const zero = () => ({
  requests: 0,
  trips: 0,
  rowsRead: 0,
  rowsWritten: 0,
  objectCalls: 0,
  objectMs: 0,
  journalCalls: 0,
  journalMs: 0,
  storageRowsRead: 0,
  storageRowsWritten: 0,
  messages: 0,
});
let meter = zero();

function metered(env) {
  const batch = async (statements) => {
    const results = await env.DB.batch(statements);
    meter.trips++;
    for (const { meta } of results) {
      meter.rowsRead += meta.rows_read;
      meter.rowsWritten += meta.rows_written;
    }
    return results;
  };
  const counted = (queue) => ({
    sendBatch(messages) {
      meter.messages += messages.length;
      return queue.sendBatch(messages);
    },
  });
  const DB = { prepare: (sql) => env.DB.prepare(sql), batch };
  return { ...env, DB, REFUND_QUEUE: counted(env.REFUND_QUEUE), BACKGROUND_QUEUE: counted(env.BACKGROUND_QUEUE) };
}

function withMeteredStorage(state) {
  const { kv } = state.storage;
  const counting =
    (method, unit) =>
    (...values) => {
      meter[unit]++;
      return kv[method](...values);
    };
  const value = {
    get: counting("get", "storageRowsRead"),
    put: counting("put", "storageRowsWritten"),
    delete: counting("delete", "storageRowsWritten"),
  };
  Object.defineProperty(state.storage, "kv", { value, configurable: true });
  return state;
}

export class Journal extends RealJournal {
  #callsUnderWay = 0;
  #busySince = 0;

  constructor(state, env) {
    super(withMeteredStorage(state), metered(env));
  }

  /** Calls that overlap are billed for their time once. */
  async #count(call) {
    meter.journalCalls++;
    if (this.#callsUnderWay++ === 0) this.#busySince = Date.now();
    try {
      return await call();
    } finally {
      if (--this.#callsUnderWay === 0) meter.journalMs += Date.now() - this.#busySince;
    }
  }

  commit(proposal) {
    return this.#count(() => super.commit(proposal));
  }

  check() {
    return this.#count(() => super.check());
  }

  verify(guards) {
    return this.#count(() => super.verify(guards));
  }

  reserveStart(pace) {
    return this.#count(() => super.reserveStart(pace));
  }

  position() {
    return this.#count(() => super.position());
  }

  /** The minute's check, on a day when all that is stored has expired. */
  async pruneAll() {
    const { now } = Date;
    Date.now = () => now() + 36 * DAY_MS;
    await this.check().finally(() => {
      Date.now = now;
    });
  }
}

export class RefundRequest extends RealRefundRequest {
  constructor(state, env) {
    super(state, metered(env));
  }

  async execute(call) {
    const startedAt = Date.now();
    const reply = await super.execute(call);
    meter.objectCalls++;
    meter.objectMs += Date.now() - startedAt;
    return reply;
  }
}

export default {
  async fetch(request, env, context) {
    if (request.url.endsWith("/prune")) return Response.json({ pruned: await journalOf(env).pruneAll() });
    if (!request.url.endsWith("/meter")) {
      meter.requests++;
      return worker.fetch(request, metered(env), context);
    }
    const snapshot = meter;
    meter = zero();
    return Response.json(snapshot);
  },
  queue(batch, env, context) {
    meter.requests++;
    return worker.queue(batch, metered(env), context);
  },
  scheduled: (controller, env, context) => worker.scheduled(controller, metered(env), context),
};
