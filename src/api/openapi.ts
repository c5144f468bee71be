import { OpenAPIHono } from "@hono/zod-openapi";
import { z } from "zod";
import { problemSchema } from "../operations/wire.ts";
import { ROUTES, type Route } from "./routes.ts";

const json = (schema: z.ZodType, description: string) => ({ description, content: { "application/json": { schema } } });

function describe({ name, method, path, summary, operation, output, creation }: Route) {
  const fields = Object.entries(operation.input.shape);
  const inPath = z.object(Object.fromEntries(fields.filter(([field]) => path.includes(`{${field}}`))));
  const others = z.strictObject(Object.fromEntries(fields.filter(([field]) => !path.includes(`{${field}}`))));
  const hasBody = method === "post" && Object.keys(others.shape).length > 0;
  return {
    operationId: name,
    method,
    path,
    summary,
    request: {
      params: inPath,
      ...(hasBody ? { body: { required: true, ...json(others, "The input") } } : { query: others }),
    },
    responses: {
      200: json(output, creation ? "It already existed" : "Done"),
      ...(creation && { 201: json(output, "Made") }),
      default: {
        description: "A refusal (RFC 9457)",
        content: { "application/problem+json": { schema: problemSchema } },
      },
    },
  };
}

export function openApiDocument(url: string): object {
  const described = new OpenAPIHono();
  described.openAPIRegistry.registerComponent("securitySchemes", "apiKey", { type: "http", scheme: "bearer" });
  for (const route of ROUTES) described.openAPIRegistry.registerPath(describe(route));
  return described.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "Refundgate", version: "1" },
    servers: [{ url }],
    security: [{ apiKey: [] }],
  });
}
