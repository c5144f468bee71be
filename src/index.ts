import { type Env, servicesFor } from "./platform/env.ts";
import { app } from "./worker/app.ts";
import { consume, sweep } from "./worker/cron.ts";

export { Journal, RefundRequest } from "./worker/objects.ts";

export default {
  fetch: app.fetch,
  queue: (batch, env, context) => consume(servicesFor(env, context), batch),
  scheduled: (_controller, env, context) => sweep(servicesFor(env, context)),
} satisfies ExportedHandler<Env>;
