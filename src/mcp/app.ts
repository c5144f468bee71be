import { type Context, Hono } from "hono";
import { Refused } from "../core/refusal.ts";
import { agentForKey, bearerToken } from "../features/auth/api-keys.ts";
import { audienceOfRequest, CUSTOMER_HEADER, confine } from "../features/auth/confinement.ts";
import {
  agentForToken,
  authorizationServer,
  RESOURCE_METADATA_PATH,
  resourceMetadata,
} from "../features/auth/oauth.ts";
import { limitBody, problemResponse, type TransportEnv } from "../platform/http.ts";
import { refusalFor } from "../platform/operations/failures.ts";
import { ensureCustomerIsNamed } from "../platform/operations/operation.ts";
import { inAcceptedForm } from "./framing.ts";
import { admitOrigin } from "./origins.ts";
import { serveMcp } from "./server.ts";

const MAX_BATCH_SIZE = 100;

export const mcp = new Hono<TransportEnv>();

mcp.all("/mcp", admitOrigin, limitBody(64), async (context) => {
  const { services } = context.var;
  const token = bearerToken(context.req.header("Authorization"));
  // Parsed here, the body is read once. If it is not JSON, the SDK answers as the protocol says.
  const body = context.req.method === "POST" ? await context.req.json().catch(() => null) : undefined;
  const messages = Array.isArray(body) ? Math.max(body.length, 1) : 1;
  const calls = Math.min(messages, MAX_BATCH_SIZE);
  const holder = await (token.startsWith("rg_")
    ? agentForKey(services, context.env.CALL_LIMITER, token, calls, {
        limiter: context.env.CUSTOMER_CALL_LIMITER,
        customer: context.req.header(CUSTOMER_HEADER),
      })
    : agentForToken(services, context.env, token, calls));
  const actor = confine(holder, context.req.header(CUSTOMER_HEADER));
  ensureCustomerIsNamed(actor);
  if (actor.kind !== "agent") throw Refused.from({ reason: "caller", problem: "recorder_calls_tools" });
  if (messages > MAX_BATCH_SIZE) throw Refused.from({ reason: "batch_too_large", most: MAX_BATCH_SIZE });
  return inAcceptedForm(context, Array.isArray(body), (request) => serveMcp(request, body, { services, actor }));
});

mcp.on("GET", [RESOURCE_METADATA_PATH, `${RESOURCE_METADATA_PATH}/mcp`], (context) =>
  context.json(resourceMetadata(context.var.services.settings.publicUrl)),
);

async function serveOAuth(context: Context<TransportEnv>): Promise<Response> {
  const server = await authorizationServer(context.var.services.settings.publicUrl);
  return server.fetch(context.req.raw, context.env, context.executionCtx as ExecutionContext);
}

mcp.get("/.well-known/oauth-authorization-server", serveOAuth);
mcp.post("/oauth/token", limitBody(16), serveOAuth);
mcp.post("/oauth/register", limitBody(16), async (context) => {
  // Anyone may register, and each registration is stored.
  const { success } = await context.env.REGISTRATION_LIMITER.limit({
    key: context.req.header("CF-Connecting-IP") ?? "",
  });
  if (!success) throw new Refused("rate_limited", "Too many registrations from this address. Wait a minute.");
  return serveOAuth(context);
});

/** A 401 tells an OAuth client where to begin. */
mcp.onError((error, context) => {
  const { services } = context.var;
  const refusal = refusalFor(services, error, audienceOfRequest(context.req.raw));
  if (refusal.code !== "unauthorized" || !services.settings.optional("PUBLIC_URL")) return problemResponse(refusal);
  const metadata = `${services.settings.publicUrl}${RESOURCE_METADATA_PATH}/mcp`;
  return problemResponse(refusal, { "WWW-Authenticate": `Bearer resource_metadata="${metadata}"` });
});
