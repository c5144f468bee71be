/** Runs docs/api.md. A trailing comment such as "# 409 request_key_conflict" is the answer that its line must get. */
import { readFileSync } from "node:fs";
import Ajv2020 from "ajv/dist/2020.js";
import { beforeAll, expect, test } from "vitest";
import { REFUSAL_STATUS } from "../../src/core/refusal.ts";
import { CLIENT_FROM_SOURCE, type Exchange, runProgram, skipWithoutJq, startProxy } from "../support/callers.ts";
import { useGateway } from "../support/gateway.ts";

const doc = readFileSync("docs/api.md", "utf8");
const blocks = [...doc.matchAll(/^```(\w*)\n(.*?)^```$/gms)].map(([, language, code]) => ({ language, code }));
const RUNNERS = {
  sh: ["bash", ["-euo", "pipefail", "-c"]],
  js: [process.execPath, [...CLIENT_FROM_SOURCE, "--input-type=module", "-e"]],
};

const gateway = useGateway();
const ajv = new Ajv2020({ strict: false, allErrors: true });
let openapi;
let routes;

beforeAll(async () => {
  openapi = (await gateway.get("/openapi.json")).body;
  expect(openapi.openapi).toMatch(/^3\.1\./);
  ajv.addSchema(openapi, "openapi");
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
  const listed = [`${answer.status}`, ...(answer.status >= 400 ? [`${answer.status}`[0].concat("XX"), "default"] : [])];
  const status = listed.find((each) => each in responses);
  expect(status, `${route.name} does not list ${answer.status}`).toBeDefined();
  const response = responses[status].$ref ?? `#/${pointer("paths", route.path, route.method, "responses", status)}`;
  const check = ajv.compile({ $ref: `openapi${response}/${pointer("content", answer.type.split(";")[0], "schema")}` });
  expect(check(JSON.parse(answer.body)), `${route.name}: ${ajv.errorsText(check.errors)}`).toBe(true);
  expect(check({}), `the schema of ${route.name} accepts an empty answer`).toBe(false);
  return route.name;
}

test.for(Object.keys(RUNNERS))(
  "the %s blocks call every route, and get the documented answers",
  async (language, { skip }) => {
    if (language === "sh") skipWithoutJq({ skip });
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
