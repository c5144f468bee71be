/** Hands each request to its transport, which is loaded by the first request for it and not when the Worker starts. */
import { Hono } from "hono";
import { TrieRouter } from "hono/router/trie-router";
import { JWKS_PATH } from "../core/paths.ts";
import { servicesFor } from "../platform/env.ts";
import { problemResponse, type TransportEnv } from "../platform/http.ts";
import { refusalFor } from "../platform/operations/failures.ts";
import { loadOnce } from "../providers/load-once.ts";

type App = Hono<TransportEnv>;

/** Hono's usual router first compiles every route into one expression, which a cold Worker would wait for. */
function newApp(): App {
  return new Hono<TransportEnv>({ router: new TrieRouter() }).notFound(() =>
    problemResponse({ code: "not_found", detail: "No such route. Check the method and the path." }),
  );
}

function transport(paths: string[], addRoutes: (app: App) => Promise<App>) {
  const load = loadOnce(() => {
    const app = newApp();
    app.use((context, next) => {
      context.set("services", servicesFor(context.env, context.executionCtx));
      return next();
    });
    app.onError((error, context) => problemResponse(refusalFor(context.var.services, error, "agent")));
    return addRoutes(app);
  });
  return { paths, load };
}

/** The first with a matching path answers. */
export const TRANSPORTS = [
  transport(["/v1/*", "/openapi.json"], async (app) => app.route("/", (await import("../api/app.ts")).api)),
  transport(["/admin/*"], async (app) => app.route("/admin", (await import("../console/app.tsx")).admin)),
  transport(["/", "/health", "/webhooks/*", JWKS_PATH], async (app) =>
    app.route("/", (await import("./open-routes.ts")).openRoutes),
  ),
  transport(["/mcp", "/oauth/*", "/.well-known/*"], async (app) => app.route("/", (await import("../mcp/app.ts")).mcp)),
];

export const app = newApp();

for (const { paths, load } of TRANSPORTS) {
  app.on("ALL", paths, async ({ req, env, executionCtx }) => (await load()).fetch(req.raw, env, executionCtx));
}
