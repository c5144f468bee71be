import { app } from "./app.ts";
import { type Env, servicesFor } from "./env.ts";
import { consume, sweep } from "./queues.ts";

export { Journal, RefundRequest } from "./objects.ts";

export default {
  fetch: app.fetch,
  queue: (batch, env, context) => consume(servicesFor(env, context), batch),
  scheduled: (_controller, env, context) => sweep(servicesFor(env, context)),
} satisfies ExportedHandler<Env>;
