/** The real Worker, with a route that gives the size of the journal's storage. */

import worker from "../../src/index.ts";
import { journalOf } from "../../src/platform/env.ts";

export { Journal, RefundRequest } from "../../src/index.ts";

export default {
  ...worker,
  async fetch(request, env, context) {
    if (new URL(request.url).pathname === "/bytes") return Response.json((await journalOf(env).status()).bytes);
    return worker.fetch(request, env, context);
  },
};
