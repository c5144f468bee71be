/** Clients that are stricter, or laxer, than the official ones. */
import { mcpToFunctionTool, RunContext } from "@openai/agents";
import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, it } from "vitest";
import { refusedByGemini } from "../hosts/gemini.ts";
import { bearer, openTransports, STAFF_KEY } from "../support/transports.ts";

const staff = bearer(STAFF_KEY);
const ajv = new Ajv2020();

async function withPayment() {
  const transports = await openTransports();
  const paymentId = await transports.world.pay(4000);
  const { tools } = (await transports.mcp(staff, "tools/list")).body.result;
  return { ...transports, tools, request: { paymentId, requestKey: "k", currency: "USD" } };
}

/** Each gives the schema that the model must fill, and the way that its input reaches the server. */
const STRICT_MODES = {
  "makes every property required": ({ name, inputSchema }, { tool }) => ({
    schema: { ...inputSchema, required: Object.keys(inputSchema.properties) },
    invoke: (input) => tool(staff, name, input),
  }),
  "is the OpenAI Agents SDK": (listed, { mcp }) => {
    const callTool = async (name, input) =>
      (await mcp(staff, "tools/call", { name, arguments: input })).body.result.content;
    const converted = mcpToFunctionTool(listed, { name: "refundgate", callTool }, true);
    expect(converted.strict).toBe(true);
    return {
      schema: converted.parameters,
      invoke: async (input) => JSON.parse((await converted.invoke(new RunContext(), JSON.stringify(input))).text),
    };
  },
};

it.each(Object.entries(STRICT_MODES))("a strict client that %s can use all five tools", async (_name, convert) => {
  const transports = await withPayment();
  async function call(name, given) {
    const listed = transports.tools.find((tool) => tool.name === name);
    const { schema, invoke } = convert(listed, transports);
    expect(schema.required).toEqual(Object.keys(schema.properties));
    const absent = (each) => (schema.properties[each].type === "boolean" ? false : null);
    const input = { ...Object.fromEntries(schema.required.map((each) => [each, absent(each)])), ...given };
    expect(ajv.validate(schema, input), ajv.errorsText()).toBe(true);
    const answer = await invoke(input);
    expect(ajv.validate(listed.outputSchema, answer), JSON.stringify(answer)).toBe(true);
    return answer;
  }
  expect((await call("list_payments", {})).data).toHaveLength(1);
  expect((await call("list_payments", { amountMinor: 0, currency: "USD", query: "" })).data).toHaveLength(1);
  const whole = { ...transports.request, full: true };
  expect(await call("request_refund", whole)).toMatchObject({ amountMinor: 4000, replayed: false });
  expect(await call("request_refund", { ...whole, amountMinor: 0 })).toMatchObject({ replayed: true, requestKey: "k" });
  const { id: refundId, status } = await call("get_refund_status", { requestKey: "k" });
  expect(status).toBe("awaiting_approval");
  expect((await call("add_refund_note", { refundId, note: "Returned." })).nextStep).toContain("note was added");
  expect((await call("cancel_refund", { requestKey: "k" })).status).toBe("canceled");
  const part = { ...transports.request, requestKey: "part", amountMinor: 500 };
  expect((await call("request_refund", part)).amountMinor).toBe(500);
});

it("an amount of 0 without full: true, or no amount at all, refunds nothing", async () => {
  const { world, tool, request } = await withPayment();
  for (const amountMinor of [0, "0", null]) {
    for (const full of [undefined, null, false, "false"]) {
      const answer = await tool(staff, "request_refund", { ...request, amountMinor, full });
      expect(answer).toMatchObject({ code: "invalid_request", field: "amountMinor" });
    }
  }
  expect((await tool(staff, "request_refund", { ...request, amountMinor: 1, full: true })).field).toBe("amountMinor");
  expect(await world.sql("select id from refunds")).toEqual([]);
});

it("the server refuses a fraction, which no schema for both Cursor and Gemini can, and takes null for a flag", async () => {
  const { world, tool, request } = await withPayment();
  expect((await tool(staff, "request_refund", { ...request, amountMinor: 25.5 })).field).toBe("amountMinor");
  expect(await world.sql("select id from refunds")).toEqual([]);
  expect((await tool(staff, "request_refund", { ...request, amountMinor: 25, full: null })).amountMinor).toBe(25);
});

/** `test/hosts/check.ts` runs the converters themselves, which are installed apart. */
it("the inputs have only what Gemini takes, and nothing that n8n turns into a list of types", async () => {
  for (const { name, inputSchema } of (await withPayment()).tools) {
    // Every converter drops it, and strict modes need it.
    const { additionalProperties: _dropped, ...schema } = inputSchema;
    expect(refusedByGemini(schema, name)).toEqual([]);
    for (const [input, { anyOf }] of Object.entries(schema.properties))
      if (anyOf) expect(Object.keys(anyOf[0]), input).not.toEqual(["type"]);
  }
});

it("the schema refuses what the server refuses", async () => {
  const { tools, tool, request } = await withPayment();
  for (const wrong of [
    { amountMinor: -1 },
    { currency: "dollars" },
    { currency: null },
    { paymentId: null },
    { reason: "because" },
    { note: "n".repeat(501) },
    { amount: 5 },
  ]) {
    const input = { ...request, amountMinor: 500, ...wrong };
    expect(ajv.validate(tools[1].inputSchema, input), JSON.stringify(wrong)).toBe(false);
    expect((await tool(staff, "request_refund", input)).field).toBe(Object.keys(wrong)[0]);
  }
});

const ERAS = {
  "2025": { headers: { "MCP-Protocol-Version": "2025-11-25" } },
  "2026": {
    headers: { "MCP-Protocol-Version": "2026-07-28" },
    _meta: {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    },
  },
};

function post({ send, world }, headers, body: unknown = { jsonrpc: "2.0", id: 1, method: "tools/list" }) {
  const all = { ...Object.fromEntries(staff), "Content-Type": "application/json", ...headers };
  return send(
    new Request(`${world.vars.PUBLIC_URL}/mcp`, { method: "POST", headers: all, body: JSON.stringify(body) }),
  );
}

describe.each([
  ["application/json", "application/json"],
  ["text/event-stream", "text/event-stream"],
  ["*/*", "application/json"],
  [undefined, "application/json"],
  ["text/*", "text/event-stream"],
  ["application/json, text/event-stream;q=0", "application/json"],
])("Accept: %s", (Accept, type) => {
  const accept = Accept ? { Accept } : {};

  it.each(Object.keys(ERAS))(`gets ${type} in the protocol of %s`, async (era) => {
    const transports = await openTransports();
    const description = "One\ndata: two\u2028data: three";
    await transports.world.pay(4000, { description });
    const { headers, _meta } = ERAS[era];
    const response = await post(
      transports,
      { ...headers, ...accept, "Mcp-Method": "tools/call", "Mcp-Name": "list_payments" },
      { jsonrpc: "2.0", id: 7, method: "tools/call", params: { name: "list_payments", _meta } },
    );
    expect([response.status, response.headers.get("Content-Type")]).toEqual([200, type]);
    const text = await response.text();
    const json = type === "application/json" ? text : /^event: message\ndata: ([^\n]*)\n\n$/.exec(text)[1];
    expect(JSON.parse(json)).toMatchObject({ id: 7, result: { structuredContent: { data: [{ amountMinor: 4000 }] } } });
  });
});

it("a client that takes only JSON gets a batch's replies, a notification's 202 and a subscription's end", async () => {
  const transports = await openTransports();
  const json = { Accept: "application/json" };
  const pings = [1, 2].map((id) => ({ jsonrpc: "2.0", id, method: "ping" }));
  expect(await (await post(transports, json, pings)).json()).toMatchObject([{ id: 1 }, { id: 2 }]);
  expect((await post(transports, json, { jsonrpc: "2.0", method: "notifications/initialized" })).status).toBe(202);
  expect((await post(transports, json, "not a message")).status).toBe(400);

  const { headers, _meta } = ERAS["2026"];
  const method = "subscriptions/listen";
  const listen = { jsonrpc: "2.0", id: 3, method, params: { _meta, notifications: { toolsListChanged: true } } };
  const ended = await post(transports, { ...json, ...headers, "Mcp-Method": method }, listen);
  expect(await ended.json()).toMatchObject({ id: 3, result: {} });
});

describe("an Origin", () => {
  const statusFrom = async (transports, Origin) => (await post(transports, { Origin })).status;

  it("is admitted if it is ours or a documented client's, and still needs a key", async () => {
    const transports = await openTransports();
    for (const Origin of [
      transports.world.vars.PUBLIC_URL,
      "https://claude.ai",
      "https://chatgpt.com",
      "vscode-file://vscode-app",
    ]) {
      expect(await statusFrom(transports, Origin)).toBe(200);
      const { status, headers } = await post(transports, { Origin, Authorization: "Bearer rg_test_wrong" });
      expect([status, headers.get("Access-Control-Allow-Origin")]).toEqual([401, Origin]);
    }
  });

  it("is refused otherwise, however alike", async () => {
    const transports = await openTransports();
    for (const Origin of ["https://other.example", "https://claude.ai.other.example", "http://claude.ai", "null", ""]) {
      const response = await post(transports, { Origin });
      expect([response.status, response.headers.get("Access-Control-Allow-Origin")]).toEqual([403, null]);
      expect((await response.json()).detail).toContain("MCP_ALLOWED_ORIGINS");
    }
  });

  it("can be added by the operator, and then passes a browser's preflight", async () => {
    const transports = await openTransports();
    transports.env.MCP_ALLOWED_ORIGINS = "https://Desk.example/, app://helpdesk";
    const origins = [
      "https://desk.example",
      "app://helpdesk",
      "https://claude.ai",
      "https://desk.example:8443",
      "null",
    ];
    expect(await Promise.all(origins.map((each) => statusFrom(transports, each)))).toEqual([200, 200, 200, 403, 403]);

    const headers = { Origin: origins[0], "Access-Control-Request-Headers": "authorization" };
    const preflight = await transports.send(
      new Request(`${transports.world.vars.PUBLIC_URL}/mcp`, { method: "OPTIONS", headers }),
    );
    expect(preflight.status).toBe(204);
    expect(preflight.headers.get("Access-Control-Allow-Headers")).toBe("authorization");
    expect(preflight.headers.has("Access-Control-Allow-Credentials")).toBe(false);
  });

  it.each(["*", "https://*.example", "desk.example", "null"])("is not admitted by the setting %s", async (value) => {
    const transports = await openTransports();
    transports.env.MCP_ALLOWED_ORIGINS = value;
    expect(await (await post(transports, { Origin: "https://desk.example" })).json()).toMatchObject({
      code: "not_configured",
      detail: expect.stringContaining("MCP_ALLOWED_ORIGINS must be"),
    });
    expect(await statusFrom(transports, "https://claude.ai")).toBe(200);
  });
});
