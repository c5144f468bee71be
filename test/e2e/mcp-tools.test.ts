/** What a model sees. A change to these snapshots is a change to the interface. */
import { afterAll, beforeAll, expect, it } from "vitest";
import { automaticRules } from "../../bench/ticket.ts";
import { useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";

const gateway = useGateway();
let client;
beforeAll(async () => {
  client = await MCP_CLIENTS["v2 client, 2026 protocol"](gateway.sandbox.url, gateway.sandbox.agentKey);
});
afterAll(() => client.close());

it("lists exactly five tools, flat and fully annotated", async () => {
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    "list_payments",
    "request_refund",
    "get_refund_status",
    "cancel_refund",
    "add_refund_note",
  ]);
  for (const tool of tools) {
    expect(Object.keys(tool.annotations).sort()).toEqual([
      "destructiveHint",
      "idempotentHint",
      "openWorldHint",
      "readOnlyHint",
    ]);
    expect(tool.description.length).toBeLessThan(1024);
    expect(JSON.stringify(tool)).not.toMatch(/\$ref|oneOf|allOf|"type":\[/);
    expect(tool.inputSchema).not.toHaveProperty("anyOf");
    expect(JSON.stringify(tool.outputSchema)).not.toContain('"additionalProperties":false');
    for (const [name, { type, anyOf }] of Object.entries(tool.inputSchema.properties)) {
      // Cursor compares the types in an anyOf with JavaScript's own, where there is no "integer".
      if (tool.inputSchema.required?.includes(name)) expect(type).toBe("string");
      else expect(type ?? anyOf.map((each) => each.type).join()).toMatch(/^(boolean|(string|number),null)$/);
    }
  }
  await expect(`${JSON.stringify(tools, null, 2)}\n`).toMatchFileSnapshot("snapshots/mcp-tools.txt");
});

it("answers with the same whole result as text and as structure", async () => {
  const request = {
    paymentId: (await gateway.get("/v1/payments?query=55432")).body.data[0].id,
    requestKey: "55432:2500",
    amountMinor: 2500,
    currency: "usd",
  };
  const calls = [
    ["list_payments", { query: "jane doe" }],
    ["request_refund", request],
    ["request_refund", request],
    ["request_refund", { ...request, requestKey: "another" }],
    ["get_refund_status", { query: "jane" }],
  ];
  let transcript = "";
  for (const [name, input] of calls) {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: input });
    expect(structuredContent).toEqual(isError ? undefined : JSON.parse(content[0].text));
    transcript += `> ${name} ${JSON.stringify(input)}\n${isError ? "error: " : ""}${content[0].text}\n\n`;
  }
  const stable = transcript
    .replace(/\b(rf|pay|pi)_\w{10,}/g, "$1_ID")
    .replace(/\d{4}-\d\d-\d\d(T[\d:.]+Z)?/g, "DATE")
    .replace(/"last4":"\d+"/g, '"last4":"DIGITS"')
    .replace(/"timeZone":"[^"]+"/g, '"timeZone":"ZONE"')
    .replaceAll(gateway.sandbox.url, "URL");
  await expect(stable).toMatchFileSnapshot("snapshots/mcp-answers.txt");
});

it("tells of an automatic refund's success in the second call, while HTTP answers before the send", async () => {
  const { agentId, db } = gateway.sandbox;
  await db
    .prepare("update workspaces set rules = ?")
    .bind(automaticRules([agentId]))
    .run();
  const limit = { amount: "500", currency: "usd", period: "day", appliesTo: agentId };
  await gateway.submit(`${gateway.base}/limits`, `${gateway.base}/limits`, limit);
  const payment = await gateway.pay(4000, { email: "one@sample.example" });
  const other = await gateway.pay(4100, { email: "two@sample.example" });

  const [{ id: paymentId, currency }] = (await callTool(client, "list_payments", { query: payment.id })).data;
  const refund = await callTool(client, "request_refund", { paymentId, currency, full: true, requestKey: paymentId });
  expect(refund).toMatchObject({ status: "succeeded", replayed: false });
  expect(gateway.paidOut(payment)).toEqual([4000]);
  expect((await gateway.request({ paymentId: other.id, full: true })).body.status).toBe("approved");
});

it("has no tool that approves", async () => {
  await expect(client.callTool({ name: "approve_refund", arguments: {} })).rejects.toMatchObject({ code: -32602 });
});
