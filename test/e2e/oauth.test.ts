import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { expect, it } from "vitest";
import { describeWithBrowser, launchBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";

const gateway = useGateway();
const VERIFIER = "v".repeat(50);

async function post(path, body) {
  const isForm = body instanceof URLSearchParams;
  const response = await fetch(gateway.sandbox.url + path, {
    method: "POST",
    body: isForm ? body : JSON.stringify(body),
    headers: isForm ? {} : { "Content-Type": "application/json" },
  });
  return { status: response.status, body: await response.json().catch(() => null) };
}

const register = async (redirect_uris, more = {}) =>
  (
    await post("/oauth/register", {
      client_name: "Test app",
      redirect_uris,
      token_endpoint_auth_method: "none",
      ...more,
    })
  ).body.client_id;

async function consentPath(client_id, redirect_uri, more = {}) {
  const code_challenge = Buffer.from(await crypto.subtle.digest("SHA-256", Buffer.from(VERIFIER))).toString(
    "base64url",
  );
  return `/admin/oauth/authorize?${new URLSearchParams({ response_type: "code", client_id, redirect_uri, state: "s", code_challenge, code_challenge_method: "S256", ...more })}`;
}

async function allow(path, email?) {
  const { html } = await gateway.open(path, email);
  const formToken = /name="formToken" value="(\w+)"/.exec(html)?.[1];
  return gateway.post(path, { formToken, agent: `${gateway.sandbox.workspaceId}/${gateway.sandbox.agentId}` }, email);
}

async function signIn(client_id, redirect_uri, more = {}) {
  const location = (await allow(await consentPath(client_id, redirect_uri, more))).headers.get("Location");
  expect(location.startsWith(`${redirect_uri}?`), location).toBe(true);
  const code = new URL(location).searchParams.get("code");
  return (
    await post(
      "/oauth/token",
      new URLSearchParams({
        grant_type: "authorization_code",
        code,
        client_id,
        redirect_uri,
        code_verifier: VERIFIER,
        ...more,
      }),
    )
  ).body;
}

const mcpStatus = async (token) => (await gateway.call("GET", "/mcp", undefined, token)).status;

const CALLBACKS = [
  "https://claude.ai/api/mcp/auth_callback",
  "https://chatgpt.com/connector_platform_oauth_redirect",
  "https://chatgpt.com/connector/oauth/abc123",
  "http://localhost:3118/callback",
  "http://127.0.0.1:3118/callback",
  "cursor://anysphere.cursor-mcp/oauth/callback",
];

// The redirects are only read, never followed.
it.each(CALLBACKS)("signs in a client that returns to %s, with and without a resource", async (callback) => {
  for (const [registered, more] of [
    [[callback], {}],
    [CALLBACKS, { resource: `${gateway.sandbox.url}/mcp` }],
  ]) {
    const { access_token } = await signIn(await register(registered), callback.replace("3118", "49152"), more);
    const client = await MCP_CLIENTS["v1 client"](gateway.sandbox.url, access_token);
    expect((await callTool(client, "list_payments", {})).data).not.toEqual([]);
    await client.close();
  }
});

it("offers client metadata documents, PKCE and revocation", async () => {
  expect((await gateway.get("/.well-known/oauth-authorization-server")).body).toMatchObject({
    client_id_metadata_document_supported: true,
    code_challenge_methods_supported: ["S256"],
    token_endpoint_auth_methods_supported: expect.arrayContaining(["none"]),
  });
  const client_id = await register(CALLBACKS);
  const tokens = await signIn(client_id, CALLBACKS[0]);
  expect(await mcpStatus(tokens.access_token)).toBe(405);
  await post("/oauth/token", new URLSearchParams({ token: tokens.refresh_token, client_id }));
  expect(await mcpStatus(tokens.access_token)).toBe(401);
});

it("two clicks on Allow make one grant, which names its maker, and either code opens it", async () => {
  const client_id = await register(CALLBACKS, { client_name: "Twice" });
  const path = await consentPath(client_id, CALLBACKS[0]);
  const { sandbox, base } = gateway;
  const form = hiddenFields((await gateway.open(path)).html, path.replaceAll("&", "&amp;"));
  expect(await gateway.post(path, form)).toMatchObject({
    status: 400,
    text: expect.stringMatching(/It will act as.*Choose an agent/),
  });
  const click = () => gateway.post(path, { ...form, agent: `${sandbox.workspaceId}/${sandbox.agentId}` });
  for (const { headers } of [...(await Promise.all([click(), click()])), await click()]) {
    const code = new URL(headers.get("Location")).searchParams.get("code");
    const exchange = {
      grant_type: "authorization_code",
      code,
      client_id,
      redirect_uri: CALLBACKS[0],
      code_verifier: VERIFIER,
    };
    expect(await mcpStatus((await post("/oauth/token", new URLSearchParams(exchange))).body.access_token)).toBe(405);
  }
  expect(await gateway.count("credentials where label like 'Twice%'")).toBe(1);
  expect((await gateway.open(`${base}/agents/${sandbox.agentId}`)).text).toMatch(
    /Twice \(OAuth.*? Made [^·]*? by \S+@/,
  );
});

it("refuses an unregistered callback, no PKCE, and anyone below an admin", async () => {
  const client_id = await register(CALLBACKS, { token_endpoint_auth_method: "client_secret_post" });
  expect((await gateway.open(await consentPath(client_id, "https://other.example/callback"))).status).toBe(400);
  expect(
    (await gateway.open((await consentPath(client_id, CALLBACKS[0])).replace(/&code_challenge.*/, ""))).text,
  ).toContain("must use PKCE");
  await gateway.submit(`${gateway.base}/members`, `${gateway.base}/members`, {
    email: "approver@sample.example",
    role: "approver",
  });
  expect((await allow(await consentPath(client_id, CALLBACKS[0]), "approver@sample.example")).status).toBe(403);
});

describeWithBrowser("the official client", () => {
  it("discovers, registers, gets consent through a hop to its own scheme, requests a refund, refreshes, and is revoked", async () => {
    const { sandbox } = gateway;
    // As Claude's callback hands over to its desktop app.
    const callback = createServer(({ url }, response) =>
      response.writeHead(302, { Location: `sample-app:/${url}` }).end(),
    );
    await new Promise((listening) => callback.listen(0, "127.0.0.1", listening));
    const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;
    const saved = {};
    const keep = (name) => (value) => void Object.assign(saved, { [name]: value });
    const authProvider = {
      redirectUrl,
      clientMetadata: {
        client_name: "<b>Official</b> client",
        redirect_uris: [redirectUrl],
        token_endpoint_auth_method: "none",
        grant_types: ["authorization_code", "refresh_token"],
      },
      clientInformation: () => saved.client,
      saveClientInformation: keep("client"),
      tokens: () => saved.tokens,
      saveTokens: keep("tokens"),
      codeVerifier: () => saved.verifier,
      saveCodeVerifier: keep("verifier"),
      discoveryState: () => saved.discovery,
      saveDiscoveryState: keep("discovery"),
      redirectToAuthorization: keep("consentUrl"),
    };
    const transport = () => new StreamableHTTPClientTransport(new URL("/mcp", sandbox.url), { authProvider });
    const first = transport();
    await expect(new Client({ name: "test", version: "1" }).connect(first)).rejects.toBeInstanceOf(UnauthorizedError);

    const agent = await gateway.addAgent({ name: "Chat assistant" });
    const browser = await launchBrowser();
    try {
      const page = await browser.newPage();
      await page.goto(sandbox.signInUrl("/admin"));
      await page.goto(String(saved.consentUrl));
      expect(await page.locator("main").innerText()).toMatch(/<b>Official<\/b> client[\s\S]*http:\/\/127\.0\.0\.1:\d+/);
      await page.getByLabel("Chat assistant").check();
      const [handOver] = await Promise.all([
        page.waitForEvent("requestfailed", (request) => request.url().startsWith("sample-app://callback?")),
        page.getByRole("button", { name: "Allow" }).click({ noWaitAfter: true }),
      ]);
      // The browser leaves the address to the system. A hop that the page's policy blocks is never requested.
      expect(handOver.failure().errorText).toBe("net::ERR_ABORTED");
      await first.finishAuth(new URL(handOver.url()).searchParams);
    } finally {
      await browser.close();
      callback.close();
    }

    const client = new Client({ name: "test", version: "1" });
    await client.connect(transport());
    const refund = await callTool(client, "request_refund", {
      paymentId: (await gateway.pay()).id,
      requestKey: "oauth",
      amountMinor: 100,
      currency: "usd",
    });
    expect((await gateway.get(`/v1/refunds/${refund.id}`)).body.events[0].actor).toBe(agent.id);

    const old = saved.tokens;
    saved.tokens = { ...old, access_token: "expired" };
    expect((await callTool(client, "get_refund_status", { refundId: refund.id })).status).toBe("awaiting_approval");
    expect(saved.tokens.refresh_token).not.toBe(old.refresh_token);

    const { access_token, refresh_token } = saved.tokens;
    const headers = { Authorization: `Bearer ${access_token}`, "Cf-Access-Jwt-Assertion": access_token };
    for (const path of ["/admin", `/admin/refunds/${refund.id}`, "/v1/whoami"])
      expect((await sandbox.direct(path, { headers })).status).toBe(401);

    const path = `${gateway.base}/agents/${agent.id}`;
    const page = await gateway.open(path);
    expect(page.text).toContain("<b>Official</b> client (OAuth, http://127.0.0.1:");
    await gateway.post(`${path}/revoke`, hiddenFields(page.html, `${path}/revoke`));
    await expect(callTool(client, "list_payments", {})).rejects.toThrow();
    const refresh = new URLSearchParams({
      grant_type: "refresh_token",
      refresh_token,
      client_id: saved.client.client_id,
    });
    expect((await post("/oauth/token", refresh)).body.error).toBe("invalid_grant");
  });
});
