/** What needs no key and no sign-in. */
import { Hono } from "hono";
import { JWKS_PATH } from "../core/paths.ts";
import { receiveWebhook } from "../features/refunds/provider-events.ts";
import { publicKeys } from "../features/refunds/receipts.ts";
import { limitBody, type TransportEnv } from "../platform/http.ts";
import { checkHealth } from "./health.ts";

export const openRoutes = new Hono<TransportEnv>();

openRoutes.post("/webhooks/:connectionId", limitBody(512), async (context) => {
  const request = { body: await context.req.text(), headers: context.req.raw.headers };
  await receiveWebhook(context.var.services, context.req.param("connectionId"), request);
  return context.json({ received: true });
});
openRoutes.get("/health", async (context) => {
  await checkHealth(context.var.services);
  return context.json({ status: "ok" });
});
openRoutes.get(JWKS_PATH, async (context) => context.json(await publicKeys(context.var.services)));
openRoutes.get("/", (context) => context.redirect("/admin"));
