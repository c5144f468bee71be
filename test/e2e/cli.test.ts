import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { AGENT_CLIENTS, setupFor } from "../../src/core/policy/agent-setup.ts";
import { commandEnv } from "../support/command-line.ts";
import { useGateway } from "../support/gateway.ts";
import { callTool } from "../support/mcp-clients.ts";

const gateway = useGateway({ cronMs: 0 });
const MAIN = "src/cli/main.ts";
const variables = () => ({ REFUNDGATE_URL: gateway.sandbox.url, REFUNDGATE_API_KEY: gateway.sandbox.agentKey });
const start = (args: string[], env = {}) =>
  promisify(execFile)(process.execPath, [MAIN, ...args], { env: commandEnv({ ...variables(), ...env }) });
const ended = (running) => running.then((output) => ({ code: 0, ...output })).catch((failure) => failure);
const cli = (args: string[], env = {}) => ended(start(args, env));

async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { REFUNDGATE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const hangUp: RequestListener = (request) => request.socket.destroy();
const webPage: RequestListener = (_, response) => response.setHeader("Content-Type", "text/html").end("<h1>Shop</h1>");
const signIn: RequestListener = (_, response) => response.writeHead(302, { Location: "/cdn-cgi/access/login" }).end();
const outage: RequestListener = (_, response) => response.writeHead(502).end("Bad gateway");
const emptyStream: RequestListener = (_, response) => response.setHeader("Content-Type", "text/event-stream").end();

test("prints its version and help, and fails on an unknown command", async () => {
  expect(await cli(["--version"])).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  expect(await cli(["--help"])).toMatchObject({ code: 0, stdout: expect.stringContaining("REFUNDGATE_API_KEY") });
  expect(await cli(["refund"])).toMatchObject({ code: 1, stdout: "" });
});

describe("doctor", () => {
  async function failures(env = {}) {
    const { code, stdout } = await cli(["doctor", "--json"], env);
    const { ok, checks } = JSON.parse(stdout);
    expect({ code, ok }).toEqual({ code: 1, ok: false });
    return checks.flatMap((check) => (check.ok ? [] : `${check.name}: ${check.detail}`)).join("\n");
  }

  test("passes a working gateway, even given its MCP address, without showing the key", async () => {
    const { code, stdout } = await cli(["doctor"], { REFUNDGATE_URL: `${gateway.sandbox.url}/mcp` });
    expect(code, stdout).toBe(0);
    expect(stdout).toMatch(/ok +mcp +Tools: .*request_refund/);
    expect(stdout).not.toContain(gateway.sandbox.agentKey);
  });

  test("explains a customer-facing key, and takes its tokens", async () => {
    const key = gateway.sandbox.customerAgentKey;
    const made = await gateway.call("POST", "/v1/customer-tokens", { customer: "jane@sample.example" }, key);
    for (const REFUNDGATE_API_KEY of [key, made.body.token]) {
      const { code, stdout } = await cli(["doctor"], { REFUNDGATE_API_KEY });
      expect(code, stdout).toBe(0);
      expect(stdout).toMatch(/ok +customer +This agent is customer-facing.*Refundgate-Customer.*\nok +mcp/);
    }
  });

  test.each([
    [{ REFUNDGATE_URL: "", REFUNDGATE_API_KEY: "" }, /URL is not set.*\n.*KEY is not set/],
    [{ REFUNDGATE_URL: "my gateway" }, /not a web address/],
    [{ REFUNDGATE_URL: "http://refunds.invalid", REFUNDGATE_API_KEY: "" }, /must start with https/],
    [{ REFUNDGATE_API_KEY: "sk_test_123" }, /not a Refundgate key/],
    [{ REFUNDGATE_API_KEY: "rg_test_unknown" }, /api: REFUNDGATE_API_KEY was refused.*not known/],
  ])("explains %j", async (env, explanation) => {
    expect(await failures(env)).toMatch(explanation);
  });

  test.each([
    [/Cannot reach/, hangUp],
    [/did not answer as a Refundgate/, webPage],
    [/Cloudflare Access asks for a sign-in at \/v1/, signIn],
    [/failed with HTTP 502/, outage],
  ])("says %s", async (explanation, listener) => {
    expect(await failures(await serve(listener))).toMatch(explanation);
  });

  test("notices Access in front of /mcp alone", async () => {
    const { body } = await gateway.get("/v1/whoami");
    const env = await serve((request, response) =>
      request.url === "/mcp" ? signIn(request, response) : response.end(JSON.stringify(body)),
    );
    expect(await failures(env)).toMatch(/^mcp: Cloudflare Access asks for a sign-in at \/mcp/);
  });

  test("checks from outside with no key", async () => {
    expect(await failures({ REFUNDGATE_API_KEY: "" })).toMatch(/^key: [^\n]*$/);
  });

  const refusal: RequestListener = (_, response) =>
    void gateway.get("/no-such-route").then(({ body }) => response.writeHead(404).end(JSON.stringify(body)));
  const challenge: RequestListener = (_, response) => response.writeHead(403, { "cf-mitigated": "challenge" }).end();

  test.each([
    [/^key: [^\n]*$/, {}],
    [/console: \/admin answered HTTP 404/, { "/admin": refusal }],
    [/console: \/admin\/passkeys answered HTTP 404/, { "/admin/passkeys": refusal }],
    [/mcp: .*Protect all Workers.*\nwebhooks: .*Bot Fight Mode/, { "/mcp": signIn, "/webhooks/doctor": challenge }],
    [/webhooks: Something other than Refundgate/, { "/webhooks/doctor": webPage }],
  ])("from outside, says %s", async (explanation, faults) => {
    const routes = { "/admin": signIn, "/admin/passkeys": signIn, ...faults };
    const env = await serve((request, response) => (routes[request.url] ?? refusal)(request, response));
    expect(await failures({ ...env, REFUNDGATE_API_KEY: "" })).toMatch(explanation);
  });

  test("explains a recorder key", async () => {
    expect(await failures({ REFUNDGATE_API_KEY: gateway.sandbox.recorderKey })).toMatch(/^mcp: A recorder key/);
  });

  test("explains a pause and a broken connection", async () => {
    const { base, sandbox } = gateway;
    const setProblem = (problem) =>
      sandbox.db
        .prepare("update connections set problem = ? where id = ?")
        .bind(problem, sandbox.clipConnectionId)
        .run();
    await gateway.submit(`${base}/agents`, `${base}/pause`);
    await setProblem("The key was refused.");
    onTestFinished(async () => {
      await setProblem(null);
      await gateway.submit(`${base}/resume`, `${base}/unpause`);
    });
    expect(await failures()).toMatch(/^sending: Paused.*\nconnection: .* is not working/);
  });
});

describe("config", () => {
  test("forgives case and spaces, and prints only the configuration on standard output", async () => {
    const { stdout, stderr } = await cli(["config", "VS", "Code"]);
    const headers = { Authorization: `Bearer \${env:REFUNDGATE_API_KEY}` };
    const refundgate = { type: "http", url: `${gateway.sandbox.url}/mcp`, headers };
    expect(JSON.parse(stdout)).toEqual({ servers: { refundgate } });
    expect(stderr).toContain(".vscode/mcp.json");
  });

  test("shows the key only when asked", async () => {
    const args = ["config", "Claude Desktop", "--json"];
    expect((await cli(args)).stdout).not.toContain(gateway.sandbox.agentKey);
    const { config } = JSON.parse((await cli([...args, "--show-key"])).stdout);
    expect(JSON.parse(config).mcpServers.refundgate).toEqual({
      command: "refundgate",
      args: ["mcp"],
      env: variables(),
    });
  });

  test("lists the clients when it does not know one", async () => {
    const stderr = expect.stringContaining(AGENT_CLIENTS.join(", "));
    expect(await cli(["config", "notepad"])).toMatchObject({ code: 1, stdout: "", stderr });
  });

  test.each(AGENT_CLIENTS)("%s gets the address, and the key if it takes one", (client) => {
    const { config } = setupFor(client, { url: "https://refunds.example.com/", apiKey: "rg_test_key" });
    expect(config).toMatch(/https:\/\/refunds\.example\.com(\/mcp|")/);
    expect(config.includes("rg_test_key")).toBe(client !== "chatgpt");
  });
});

describe("mcp", () => {
  const identity = { name: "test", version: "1.0.0" };
  const modern = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

  test.each([
    ["v1 client", () => new ClientV1(identity), TransportV1],
    ["v2 client, 2025 protocol", () => new Client(identity), StdioClientTransport],
    ["v2 client, 2026 protocol", () => new Client(identity, modern), StdioClientTransport],
  ])("carries a refund for the %s", async (_, newClient, Transport) => {
    const client = newClient();
    await client.connect(
      new Transport({ command: process.execPath, args: [MAIN, "mcp"], env: commandEnv(variables()) }),
    );
    onTestFinished(() => client.close());
    await client.listTools();
    const payment = await gateway.pay();
    const input = { paymentId: payment.id, amountMinor: 2500, currency: "usd", requestKey: crypto.randomUUID() };
    const refund = await callTool(client, "request_refund", input);
    await gateway.approve(refund.id);
    await gateway.until(refund.id, "succeeded");
    expect(gateway.paidOut(payment)).toEqual([2500]);
    await expect(callTool(client, "approve_refund", {})).rejects.toThrow("No such tool");
  });

  /** Sends one request after a line of noise, and closes standard input once it is answered. */
  async function exchange(env, request: object = { method: "tools/list" }) {
    const running = start(["mcp"], env);
    running.child.stdin.write(`noise\n${JSON.stringify({ jsonrpc: "2.0", id: 7, ...request })}\n`);
    running.child.stdout.once("data", () => running.child.stdin.end());
    const { stdout, stderr } = await running;
    expect(stdout + stderr).not.toContain(gateway.sandbox.agentKey);
    return JSON.parse(stdout);
  }

  test.each([
    ["Cannot reach", hangUp],
    ["could not be read", webPage],
    ["Cloudflare Access", signIn],
    ["HTTP 502", outage],
    ["without an answer", emptyStream],
  ])("answers a failed call with the error: %s", async (words, listener) => {
    const error = { code: -32603, message: expect.stringContaining(words) };
    expect(await exchange(await serve(listener))).toEqual({ jsonrpc: "2.0", id: 7, error });
  });

  test("passes on a refused key and the gateway's own protocol errors", async () => {
    expect((await exchange({ REFUNDGATE_API_KEY: "rg_test_unknown" })).error.message).toContain("was refused");
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    expect((await exchange({}, { method: "no/such", params: { _meta } })).error.code).toBe(-32601);
  });

  test("exits when standard input closes, even with a call under way", async () => {
    const running = start(["mcp"], await serve(() => running.child.stdin.end()));
    running.child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n');
    expect(await ended(running)).toEqual({ code: 0, stdout: "", stderr: "" });
  });

  test("does not start without a key", async () => {
    const stderr = expect.stringContaining("REFUNDGATE_API_KEY is not set");
    expect(await cli(["mcp"], { REFUNDGATE_API_KEY: "" })).toMatchObject({ code: 1, stdout: "", stderr });
  });
});
