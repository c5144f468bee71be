import { type Context, Hono } from "hono";
import { agentForKey, bearerToken } from "../features/auth/api-keys.ts";
import { audienceOfRequest, CUSTOMER_HEADER, confine } from "../features/auth/confinement.ts";
import { jsonBody, limitBody, problemResponse, type TransportEnv } from "../platform/http.ts";
import { refusalFor } from "../platform/operations/failures.ts";
import { invalid } from "../platform/operations/operation.ts";
import { ROUTES, type Route } from "./routes.ts";

async function inputOf(context: Context<TransportEnv>, route: Route): Promise<unknown> {
  const given = route.method === "get" ? context.req.query() : await jsonBody(context);
  const inPath = context.req.param();
  for (const [name, values] of Object.entries(context.req.queries())) {
    if (route.method === "post") throw invalid(name, "belongs in the JSON body, not in the URL.");
    if (values && values.length > 1) throw invalid(name, "is given more than once.");
  }
  return Object.keys(inPath).length === 0 ? given : { ...(given as object), ...inPath };
}

export const api = new Hono<TransportEnv>();

api.onError((error, context) =>
  problemResponse(refusalFor(context.var.services, error, audienceOfRequest(context.req.raw))),
);

api.get("/openapi.json", async (context) => {
  const { openApiDocument } = await import("./openapi.ts");
  return context.json(openApiDocument(context.var.services.settings.publicUrl));
});

api.post("/v1/*", limitBody(64));

for (const route of ROUTES) {
  api.on(route.method, route.path.replace(/\{(\w+)\}/g, ":$1"), async (context) => {
    const { services } = context.var;
    const holder = await agentForKey(
      services,
      context.env.CALL_LIMITER,
      bearerToken(context.req.header("Authorization")),
      1,
      { limiter: context.env.CUSTOMER_CALL_LIMITER, customer: context.req.header(CUSTOMER_HEADER) },
    );
    const actor = confine(holder, context.req.header(CUSTOMER_HEADER));
    const result = await route.operation(services, actor, await inputOf(context, route));
    const { isNew, body } = route.creation?.(result) ?? { isNew: false, body: result };
    return Response.json(body, { status: isNew ? 201 : 200, headers: { "Cache-Control": "no-store" } });
  });
}
