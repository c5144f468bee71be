import { app } from "./app.ts";
import { type Env, servicesFor } from "./env.ts";
import { consume } from "./queues.ts";
import { sweepRefunds } from "./refunds/sweeper.ts";

export { RefundRequest } from "./refunds/refund-request.ts";

export default {
  fetch: app.fetch,
  queue: (batch, env, context) => consume(servicesFor(env, context), batch.messages),
  scheduled: (_controller, env, context) => sweepRefunds(servicesFor(env, context)),
} satisfies ExportedHandler<Env>;
