// Every start of the Worker runs all that this file imports, so each handler imports its own code when first called.
import { type Env, servicesFor } from "./platform/env.ts";

export { Journal, RefundRequest } from "./worker/objects.ts";

export default {
  fetch: async (request, env, context) => (await import("./worker/app.ts")).app.fetch(request, env, context),
  queue: async (batch, env, context) => (await import("./worker/cron.ts")).consume(servicesFor(env, context), batch),
  scheduled: async (_controller, env, context) => (await import("./worker/cron.ts")).sweep(servicesFor(env, context)),
} satisfies ExportedHandler<Env>;
