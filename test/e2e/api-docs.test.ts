/** Runs docs/api.md. A trailing comment such as "# 409 request_key_conflict" is the answer that its line must get. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Ajv2020 from "ajv/dist/2020.js";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { REFUSAL_STATUS } from "../../src/core/refusal.ts";
import { CLIENT_FROM_SOURCE, type Exchange, runProgram, skipWithout, startProxy } from "../support/callers.ts";
import { useGateway } from "../support/gateway.ts";

const doc = readFileSync("docs/api.md", "utf8");
const blocks = [...doc.matchAll(/^```(\w*)\n(.*?)^```$/gms)].map(([, language, code]) => ({ language, code }));
const RUNNERS = {
  sh: ["bash", ["-euo", "pipefail", "-c"]],
  js: [process.execPath, [...CLIENT_FROM_SOURCE, "--input-type=module", "-e"]],
};

const notifications = [];
const receiver = createServer(async (request, response) => {
  notifications.push({ headers: request.headers, body: await text(request) });
  response.end();
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
afterAll(() => receiver.close().closeAllConnections());

const gateway = useGateway({ forwardWebhooks: `http://127.0.0.1:${receiver.address().port}/` });
const ajv = new Ajv2020({ strict: false, allErrors: true, formats: { int64: true, "date-time": /^[\d-]+T[\d:.]+Z$/ } });

/** The document lets an answer gain fields. Here, a field that it does not describe is a fault. */
const closed = (document) =>
  JSON.parse(JSON.stringify(document), (_, value) =>
    value?.type === "object" ? { ...value, additionalProperties: false } : value,
  );
let openapi;
let routes;

beforeAll(async () => {
  openapi = (await gateway.get("/openapi.json")).body;
  expect(openapi.openapi).toMatch(/^3\.1\./);
  ajv.addSchema(closed(openapi), "openapi");
  routes = Object.entries(openapi.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => ({ path, method, name: `${method.toUpperCase()} ${path}` })),
  );
});

const pointer = (...parts: string[]) => parts.map((part) => encodeURIComponent(part.replaceAll("/", "~1"))).join("/");

/** Checks an answer against its route's schema, and returns the route's name. */
function validate({ method, path, answer }: Exchange): string {
  const route = routes.find(({ name }) =>
    new RegExp(`^${name.replace(/\{\w+\}/g, "[^/?]+")}(\\?|$)`).test(`${method} ${path}`),
  );
  expect(route, `${method} ${path} is not in the OpenAPI document`).toBeDefined();
  const { responses } = openapi.paths[route.path][route.method];
  const status = `${answer.status}`;
  expect(responses, `${route.name} does not list ${status}`).toHaveProperty(status);
  const response = responses[status].$ref ?? `#/${pointer("paths", route.path, route.method, "responses", status)}`;
  const check = ajv.compile({ $ref: `openapi${response}/${pointer("content", answer.type.split(";")[0], "schema")}` });
  expect(check(JSON.parse(answer.body)), `${route.name}: ${ajv.errorsText(check.errors)}`).toBe(true);
  expect(check({}), `the schema of ${route.name} accepts an empty answer`).toBe(false);
  return route.name;
}

test.for(Object.keys(RUNNERS))(
  "the %s blocks call every route, and get the documented answers",
  async (language, { skip }) => {
    if (language === "sh") skipWithout("jq", { skip });
    const program = blocks
      .filter((block) => block.language === language)
      .map(({ code }) => code)
      .join("\n");
    const { url, seen } = await startProxy(gateway.sandbox.url);
    const [command, flags] = RUNNERS[language];
    await runProgram(command, [...flags, program], {
      REFUNDGATE_URL: url,
      REFUNDGATE_API_KEY: gateway.sandbox.agentKey,
      REFUNDGATE_RECORDER_KEY: gateway.sandbox.recorderKey,
    });
    const promised = [...program.matchAll(/ (?:#|\/\/) (\d{3}(?: \w+)?)$/gm)].map(([, answer]) => answer);
    expect(seen.map(({ answer }) => `${answer.status} ${JSON.parse(answer.body).code ?? ""}`.trim())).toEqual(promised);
    expect(new Set(seen.map(validate))).toEqual(new Set(routes.map(({ name }) => name)));
  },
);

test("every body is a named schema, and every number but a quantity is an integer", () => {
  const bodies = JSON.stringify([openapi.paths, openapi.webhooks]).match(/(?<=json":\{"schema":\{)"[^"]+"/g);
  expect(new Set(bodies)).toEqual(new Set(['"$ref"']));
  // An item's quantity can be a fraction, such as 1.5 hours.
  expect(JSON.stringify(openapi).replaceAll('"quantity":{"type":"number"}', "")).not.toMatch(
    /"type":"number"|\$defs|__shared/,
  );
  expect(openapi.components.schemas.Payment.properties).toMatchObject({
    amountMinor: { type: "integer", format: "int64" },
    customer: { $ref: "#/components/schemas/Customer" },
  });
});

test("the customer header is on the calls that take it, and on no other", async () => {
  for (const { path, method, name } of routes) {
    const statusWith = async (key) => {
      const headers = { Authorization: `Bearer ${key}`, "Refundgate-Customer": "jane@sample.example" };
      const body = path === "/v1/customer-tokens" ? '{"customer": "jane@sample.example"}' : undefined;
      return (await fetch(gateway.sandbox.url + path, { method, headers, body })).status;
    };
    const statuses = [await statusWith(gateway.sandbox.agentKey), await statusWith(gateway.sandbox.recorderKey)];
    const isListed = openapi.paths[path][method].parameters.some((each) => each.name === "Refundgate-Customer");
    expect(isListed, name).toBe(statuses.some((status) => status !== 403));
  }
});

test("delivered notifications are as the webhook describes them", async () => {
  const page = `${gateway.base}/notices`;
  const shop = { name: "Shop", url: "https://shop.example/hooks", secretName: "NOTICE_WEBHOOK" };
  await gateway.submit(page, `${gateway.base}/targets/webhook`, shop);
  await gateway.submit(page, /action="([^"]+\/test)"/.exec((await gateway.open(page)).html)[1]);
  await gateway.approve((await gateway.waiting(2500, { reason: "damaged", reference: "T-1" })).refund.id);
  await gateway.decide((await gateway.waiting()).refund.id, "reject");
  const types = ["test", "refund.awaiting_approval", "refund.succeeded", "refund.rejected"];
  await vi.waitFor(
    () => expect(notifications.map(({ body }) => JSON.parse(body).type)).toEqual(expect.arrayContaining(types)),
    30_000,
  );

  const at = pointer("webhooks", "notice", "post", "requestBody", "content", "application/json", "schema");
  const check = ajv.compile({ $ref: `openapi#/${at}` });
  for (const { headers, body } of notifications) {
    expect(check(JSON.parse(body)), `${body}: ${ajv.errorsText(check.errors)}`).toBe(true);
    const described = openapi.webhooks.notice.post.parameters.map(({ name, schema }) => {
      expect(ajv.validate(schema, headers[name]), name).toBe(true);
      return [name, headers[name]];
    });
    new Webhook(gateway.sandbox.noticeSecret).verify(body, Object.fromEntries(described));
  }
});

test("the README's example requests a refund", async () => {
  const [, program] = /^```js\n(.*?)^```$/ms.exec(readFileSync("README.md", "utf8"));
  const [command, flags] = RUNNERS.js;
  const { stdout } = await runProgram(command, [...flags, program.replace("55432-mug", "readme")], {
    REFUNDGATE_URL: gateway.sandbox.url,
    REFUNDGATE_API_KEY: gateway.sandbox.agentKey,
  });
  expect(stdout).toMatch(/^awaiting_approval http.*\/admin\/refunds\/rf_/);
});

test("the README's customer-facing example lists one customer's payments", async () => {
  const [, [, program]] = readFileSync("README.md", "utf8").matchAll(/^```js\n(.*?)^```$/gms);
  const [command, flags] = RUNNERS.js;
  const before = `import { Refundgate } from "refundgate";
    const refundgate = new Refundgate({ url: process.env.URL, apiKey: process.env.KEY });
    const session = { verifiedEmail: "jane@sample.example" };`;
  const after = "console.log(data.map(({ orderId }) => orderId).join(), token);";
  const { stdout } = await runProgram(command, [...flags, before + program + after], {
    URL: gateway.sandbox.url,
    KEY: gateway.sandbox.customerAgentKey,
  });
  expect(stdout).toMatch(/^55432 rg_customer_/);
});

test("every block is in a language that is run", () => {
  expect(new Set(blocks.map(({ language }) => language))).toEqual(new Set(Object.keys(RUNNERS)));
});

test("the table of errors has every code with its status", () => {
  const { stale_review: _consoleOnly, ...codes } = REFUSAL_STATUS;
  const rows = [...doc.matchAll(/^\| `(\w+)` \| (\d{3}) \|/gm)].map(([, code, status]) => [code, Number(status)]);
  expect(Object.fromEntries(rows)).toEqual(codes);
});
