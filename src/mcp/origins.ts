import type { MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import { Refused } from "../core/refusal.ts";
import type { TransportEnv } from "../platform/http.ts";

/** Of the clients in docs/agents.md. Cursor and Windsurf are built on VS Code, and share its origin. */
const CLIENT_ORIGINS = [
  "https://claude.ai",
  "https://claude.com",
  "https://chatgpt.com",
  "https://chat.openai.com",
  "https://vscode.dev",
  "vscode-file://vscode-app",
];

/** Never with cookies: an admitted page still needs a key or a token. */
const letPageRead = cors({ origin: (origin) => origin, allowMethods: ["POST"], exposeHeaders: ["WWW-Authenticate"] });

export const admitOrigin: MiddlewareHandler<TransportEnv> = (context, next) => {
  const origin = context.req.header("Origin");
  if (origin === undefined) return next();
  const { settings } = context.var.services;
  if (CLIENT_ORIGINS.includes(origin) || origin === settings.publicUrl || settings.mcpOrigins.includes(origin)) {
    return letPageRead(context, next);
  }
  throw Refused.from({ reason: "origin_not_allowed" });
};
