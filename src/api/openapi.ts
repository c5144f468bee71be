import * as z from "zod";
import { REFUSAL_STATUS } from "../core/refusal.ts";
import { CUSTOMER_HEADER } from "../features/auth/confinement.ts";
import { problemSchema } from "../platform/operations/wire.ts";
import { type RefusalStatus, ROUTES, type Route } from "./routes.ts";
import { Components, parametersOf } from "./schemas.ts";
import { notificationSchema, signatureHeaders } from "./webhook.ts";

const REFUSAL_NAMES: Record<RefusalStatus, string> = {
  400: "BadRequest",
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  409: "Conflict",
  413: "TooLarge",
  422: "Unprocessable",
  429: "TooManyRequests",
  500: "InternalError",
  502: "ProviderUnavailable",
  503: "Unavailable",
};
const ON_ANY_CALL: RefusalStatus[] = [400, 401, 403, 429, 500, 502, 503];

const customerHeader = z.object({
  [CUSTOMER_HEADER]: z
    .string()
    .optional()
    .describe(
      "Confines the call to one customer: up to 10 addresses that you have verified, or provider customer ids, " +
        "separated by commas. A customer-facing agent needs this or a customer token. It may not be empty.",
    ),
});

const json = (schema: object) => ({ "application/json": { schema } });
const problem = (components: Components) => ({
  "application/problem+json": { schema: components.refer(problemSchema) },
});

function refusalResponses(components: Components): object {
  const { stale_review: _consoleOnly, ...statusOf } = REFUSAL_STATUS;
  const retryAfter = { description: "Seconds to wait, with `rate_limited`.", schema: { type: "integer" } };
  return Object.fromEntries(
    Object.entries(REFUSAL_NAMES).map(([status, name]) => {
      const codes = Object.entries(statusOf).flatMap(([code, its]) => (`${its}` === status ? [`\`${code}\``] : []));
      const headers = status === "429" ? { "Retry-After": retryAfter } : undefined;
      return [name, { description: `Codes: ${codes.join(", ")}.`, headers, content: problem(components) }];
    }),
  );
}

function responsesOf({ method, output, creation, refusals = [] }: Route, components: Components): object {
  const content = json(components.refer(output));
  const statuses = [...ON_ANY_CALL, ...refusals, ...(method === "post" ? [413 as const] : [])];
  return {
    200: { description: creation ? "It already existed" : "Done", content },
    ...(creation && { 201: { description: "Made", content } }),
    ...Object.fromEntries(
      statuses.map((status) => [status, { $ref: `#/components/responses/${REFUSAL_NAMES[status]}` }]),
    ),
    default: { description: "Any other refusal", content: problem(components) },
  };
}

function describe(route: Route, components: Components): object {
  const { name, method, path, summary, operation, needsWholeKey } = route;
  const fields = Object.entries(operation.input.shape);
  const inPath = z.object(Object.fromEntries(fields.filter(([field]) => path.includes(`{${field}}`))));
  const others = z.strictObject(Object.fromEntries(fields.filter(([field]) => !path.includes(`{${field}}`))));
  const hasBody = method === "post" && Object.keys(others.shape).length > 0;
  const bodyName = `${name.charAt(0).toUpperCase()}${name.slice(1)}Input`;
  return {
    operationId: name,
    summary,
    parameters: [
      ...parametersOf("path", inPath),
      ...(hasBody ? [] : parametersOf("query", others)),
      ...(operation.allow.includes("agent") && !needsWholeKey ? parametersOf("header", customerHeader) : []),
    ],
    requestBody: hasBody ? { required: true, content: json(components.add(bodyName, others)) } : undefined,
    responses: responsesOf(route, components),
  };
}

function describeNotification(components: Components): object {
  return {
    operationId: "receiveNotice",
    summary: "A refund's status has changed",
    description: "Signed as Standard Webhooks. Deliveries can repeat and arrive out of order.",
    security: [],
    parameters: parametersOf("header", signatureHeaders),
    requestBody: { required: true, content: json(components.refer(notificationSchema)) },
    responses: {
      "2XX": { description: "Delivered, if it is answered within 10 seconds" },
      default: { description: "It is tried again for three days. Redirects are not followed" },
    },
  };
}

export function openApiDocument(url: string): object {
  const components = new Components();
  const paths: Record<string, object> = {};
  for (const route of ROUTES) paths[route.path] = { ...paths[route.path], [route.method]: describe(route, components) };
  return {
    openapi: "3.1.0",
    info: {
      title: "Refundgate",
      version: "1",
      description: "Amounts are whole minor units: 2500 is $25.00, and 500 is ¥500. Errors are RFC 9457 problems.",
    },
    servers: [{ url }],
    security: [{ apiKey: [] }],
    paths,
    webhooks: { notice: { post: describeNotification(components) } },
    components: {
      securitySchemes: {
        apiKey: { type: "http", scheme: "bearer", description: "An agent key, a recorder key or a customer token." },
      },
      responses: refusalResponses(components),
      schemas: components.schemas(),
    },
  };
}
