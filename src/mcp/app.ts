import { Hono } from "hono";
import { agentForKey, bearerToken } from "../auth/api-keys.ts";
import { Refused } from "../core/refusal.ts";
import { type Door, limitBody } from "../http.ts";
import { serveMcp } from "./server.ts";

export const mcp = new Hono<Door>();

mcp.all("/mcp", limitBody(64), async (context) => {
  const { services } = context.var;
  const origin = context.req.header("Origin");
  if (origin !== undefined && origin !== services.settings.publicUrl) {
    throw new Refused("forbidden", "Web pages of other sites may not call this server.");
  }
  const actor = await agentForKey(services, context.env.CALL_LIMITER, bearerToken(context.req.header("Authorization")));
  if (actor.kind !== "agent")
    throw new Refused("forbidden", "A recorder key may only record payments. Use an agent key.");
  return serveMcp(context.req.raw, { services, actor });
});
