import { Hono } from "hono";
import { api } from "../api/app.ts";
import { admin } from "../console/app.tsx";
import { JWKS_PATH } from "../core/paths.ts";
import { receiveWebhook } from "../features/refunds/provider-events.ts";
import { publicKeys } from "../features/refunds/receipts.ts";
import { mcp } from "../mcp/app.ts";
import { servicesFor } from "../platform/env.ts";
import { limitBody, problemResponse, type TransportEnv } from "../platform/http.ts";
import { refusalFor } from "../platform/operations/failures.ts";
import { checkHealth } from "./health.ts";

export const app = new Hono<TransportEnv>();

app.use((context, next) => {
  context.set("services", servicesFor(context.env, context.executionCtx));
  return next();
});
app.route("/", api);
app.route("/", mcp);
app.route("/admin", admin);
app.post("/webhooks/:connectionId", limitBody(512), async (context) => {
  const request = { body: await context.req.text(), headers: context.req.raw.headers };
  await receiveWebhook(context.var.services, context.req.param("connectionId"), request);
  return context.json({ received: true });
});
app.get("/health", async (context) => {
  await checkHealth(context.var.services);
  return context.json({ status: "ok" });
});
app.get(JWKS_PATH, async (context) => context.json(await publicKeys(context.var.services)));
app.get("/", (context) => context.redirect("/admin"));

app.notFound(() => problemResponse({ code: "not_found", detail: "No such route. Check the method and the path." }));
app.onError((error, context) => problemResponse(refusalFor(context.var.services, error, "agent")));
