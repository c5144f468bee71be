/** The real journal on a database that can be made distant, with routes that hand it ready steps. */
import { journalOf } from "../../src/platform/env.ts";
import { distance } from "./distance.ts";
import worker, { Journal as DistantJournal } from "./distant.ts";

export { RefundRequest } from "./distant.ts";

export class Journal extends DistantJournal {
  bytes() {
    return this.ctx.storage.sql.databaseSize;
  }
}

/** Each writer stands for a refund's object: it offers a step when the one before has been committed. */
async function commitAll(env, { refunds, writers, tripMs }) {
  Object.assign(distance, { addedMs: tripMs, trips: 0 });
  const startedAt = Date.now();
  const write = async () => {
    while (refunds.length > 0) {
      for (const proposal of refunds.shift()) {
        const { outcome } = await journalOf(env).commit(proposal);
        if (outcome !== "committed") throw new Error(`A step ended as ${outcome}`);
      }
    }
  };
  await Promise.all(Array.from({ length: writers }, write));
  return { ms: Date.now() - startedAt, trips: distance.trips };
}

export default {
  async fetch(request, env, context) {
    const { pathname } = new URL(request.url);
    if (pathname === "/commit") return Response.json(await commitAll(env, await request.json()));
    if (pathname === "/check") return Response.json(await journalOf(env).check());
    if (pathname === "/bytes") return Response.json(await journalOf(env).bytes());
    return worker.fetch(request, env, context);
  },
  queue() {},
};
