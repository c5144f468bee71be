/** Every route and tool against every kind of actor. A route with no row here fails the first test. */

import { beforeAll, expect, it } from "vitest";
import { refundIdFor } from "../../src/core/ids.ts";
import { formTokenFor } from "../../src/features/auth/forms.ts";
import { TOOLS } from "../../src/mcp/tools.ts";
import { Settings } from "../../src/platform/settings.ts";
import { useGateway } from "../support/gateway.ts";
import { callTool, MCP_CLIENTS } from "../support/mcp-clients.ts";
import { ROUTES } from "../support/routes.ts";

const FORM_SECRET = "permissions".repeat(3);
const gateway = useGateway({ vars: { FORM_SECRET, PROVIDER_OTHER: "sk_test_other" } });

const OWNER = ["owner"];
const ADMIN = ["admin", ...OWNER];
const APPROVER = ["approver", ...ADMIN];
const VIEWER = ["viewer", ...APPROVER];
const STAFF = ["other workspace's admin", ...VIEWER];
const PEOPLE = ["stranger", ...STAFF];
const ANY_AGENT = ["agent", "fellow agent", "other workspace's agent"];
const OUR_AGENTS = ["agent", "fellow agent"];
const KEYS = ["recorder", ...ANY_AGENT];
const EVERYONE = ["nobody", ...PEOPLE, ...KEYS];

const W = "/admin/w/:workspaceId";
const R = "/admin/refunds/:refundId";

/** Who gets past the check of permission. What they send is empty, so most then get a 400 and change nothing. */
const TABLE = {
  "GET /": EVERYONE,
  "GET /health": EVERYONE,
  "POST /webhooks/:connectionId": EVERYONE,
  "GET /v1/whoami": KEYS,
  "GET /v1/payments": ANY_AGENT,
  "GET /v1/payments/:paymentId": OUR_AGENTS,
  "POST /v1/payments": ["recorder"],
  "POST /v1/customer-erasures": ["recorder"],
  "POST /v1/refunds": ANY_AGENT,
  "GET /v1/refunds": ANY_AGENT,
  "GET /v1/refunds/:id": OUR_AGENTS,
  "POST /v1/refunds/:id/notes": OUR_AGENTS,
  "POST /v1/refunds/:id/cancel": ["agent"],
  "GET /v1/refunds/:id/receipt": OUR_AGENTS,
  "POST /v1/customer-tokens": ANY_AGENT,
  "GET /.well-known/jwks.json": EVERYONE,
  "POST /mcp": ANY_AGENT,
  "GET /openapi.json": EVERYONE,
  "GET /.well-known/oauth-protected-resource": EVERYONE,
  "GET /.well-known/oauth-protected-resource/mcp": EVERYONE,
  "GET /.well-known/oauth-authorization-server": EVERYONE,
  "POST /oauth/register": EVERYONE,
  "POST /oauth/token": EVERYONE,

  "GET /admin/console.css": EVERYONE,
  "GET /admin/console.js": EVERYONE,
  "GET /admin": PEOPLE,
  "GET /admin/workspaces": PEOPLE,
  "POST /admin/workspaces": OWNER,
  "GET /admin/recovery": OWNER,
  "POST /admin/recovery": OWNER,
  // Anyone signed in may see the request and deny it. That only an admin may allow it needs a real client: see oauth.test.ts.
  "GET /admin/oauth/authorize": PEOPLE,
  "POST /admin/oauth/authorize": PEOPLE,
  // These are for the members of any workspace. What needs a passkey is in passkey-permissions.test.ts.
  "GET /admin/passkeys": STAFF,
  "GET /admin/passkeys/add": STAFF,
  "GET /admin/passkeys/confirm": STAFF,
  "GET /admin/passkeys/remove": STAFF,
  "POST /admin/passkeys/add": STAFF,
  "POST /admin/passkeys/confirm": STAFF,
  "POST /admin/passkeys/remove": STAFF,
  [`GET ${R}`]: VIEWER,
  [`POST ${R}/approve`]: APPROVER,
  [`POST ${R}/reject`]: APPROVER,
  [`POST ${R}/less`]: APPROVER,
  [`GET ${R}/next`]: VIEWER,
  [`POST ${R}/check`]: APPROVER,
  [`POST ${R}/ask`]: APPROVER,
  [`POST ${R}/comment`]: APPROVER,
  [`POST ${R}/cancel`]: APPROVER,
  [`POST ${R}/resolve`]: ADMIN,
  [`POST ${R}/acknowledge`]: ADMIN,
  [`GET ${W}`]: VIEWER,
  [`POST ${W}`]: APPROVER,
  [`GET ${W}/bulk`]: VIEWER,
  [`GET ${W}/bulk/:bulkId`]: VIEWER,
  [`POST ${W}/bulk/:bulkId`]: APPROVER,
  [`GET ${W}/attention`]: VIEWER,
  [`GET ${W}/resume`]: VIEWER,
  [`POST ${W}/payments/:paymentId`]: APPROVER,
  [`POST ${W}/staff-refunds`]: OWNER,
  [`POST ${W}/pause`]: APPROVER,
  [`POST ${W}/unpause`]: ADMIN,
  [`GET ${W}/payments`]: VIEWER,
  [`GET ${W}/payments/:paymentId`]: VIEWER,
  [`GET ${W}/customers/:paymentId`]: VIEWER,
  [`GET ${W}/refunds`]: VIEWER,
  [`POST ${W}/connections/:connectionId/backfill`]: OWNER,
  [`POST ${W}/connections/:connectionId/reread`]: OWNER,
  [`GET ${W}/limits`]: VIEWER,
  [`POST ${W}/limits`]: ADMIN,
  [`POST ${W}/limits/:limitId`]: ADMIN,
  [`POST ${W}/limits/:limitId/remove`]: ADMIN,
  [`GET ${W}/rules`]: VIEWER,
  [`POST ${W}/rules/:currency`]: OWNER,
  [`GET ${W}/workspace`]: VIEWER,
  [`POST ${W}/workspace`]: OWNER,
  [`GET ${W}/workspace/remove`]: VIEWER,
  [`POST ${W}/workspace/remove`]: OWNER,
  [`GET ${W}/connections/:connectionId/remove`]: VIEWER,
  [`POST ${W}/connections/:connectionId/remove`]: OWNER,
  [`POST ${W}/connections/:connectionId/scope`]: OWNER,
  [`POST ${W}/connections/:connectionId/follow-ups`]: OWNER,
  [`GET ${W}/agents/:agentId/remove`]: VIEWER,
  [`POST ${W}/agents/:agentId/remove`]: ADMIN,
  [`POST ${W}/retention`]: OWNER,
  [`GET ${W}/customers/:paymentId/erase`]: OWNER,
  [`POST ${W}/customers/:paymentId/erase`]: OWNER,
  [`GET ${W}/agents`]: VIEWER,
  [`GET ${W}/agents/:agentId`]: VIEWER,
  [`GET ${W}/agents/:agentId/new-key`]: ADMIN,
  [`POST ${W}/agents`]: ADMIN,
  [`POST ${W}/agents/:agentId`]: ADMIN,
  [`POST ${W}/agents/:agentId/keys`]: ADMIN,
  [`POST ${W}/agents/:agentId/disabled`]: ADMIN,
  [`POST ${W}/agents/:agentId/revoke`]: ADMIN,
  [`GET ${W}/members`]: VIEWER,
  [`POST ${W}/members`]: ADMIN,
  [`POST ${W}/members/remove`]: ADMIN,
  [`GET ${W}/connections`]: VIEWER,
  [`GET ${W}/connections/:connectionId`]: VIEWER,
  [`POST ${W}/providers/:provider`]: OWNER,
  [`POST ${W}/connections/:connectionId`]: OWNER,
  [`POST ${W}/connections/:connectionId/check`]: ADMIN,
  [`GET ${R}/receipt`]: VIEWER,
  [`GET ${W}/overview`]: VIEWER,
  [`GET ${W}/statement`]: VIEWER,
  [`GET ${W}/export.csv`]: VIEWER,
  [`GET ${W}/export.xlsx`]: VIEWER,
  [`GET ${W}/notices`]: VIEWER,
  [`POST ${W}/email/:turn`]: VIEWER,
  [`POST ${W}/email-test`]: VIEWER,
  [`POST ${W}/targets/:kind`]: OWNER,
  [`POST ${W}/notices/:channelId/test`]: OWNER,
  [`POST ${W}/notices/:channelId/remove`]: OWNER,
  [`POST ${W}/notices/:channelId`]: OWNER,
  [`GET ${W}/audit`]: VIEWER,
  [`GET ${W}/audit.csv`]: VIEWER,
  [`GET ${W}/setup`]: VIEWER,
};

const TOOL_TABLE = {
  list_payments: { input: () => ({ query: gateway.sandbox.samplePaymentId }), allowed: OUR_AGENTS },
  get_refund_status: { input: () => ({ refundId: gateway.sandbox.sampleRefundId }), allowed: OUR_AGENTS },
  request_refund: {
    input: () => ({ paymentId: gateway.sandbox.samplePaymentId, requestKey: "table", amountMinor: 1, currency: "usd" }),
    allowed: OUR_AGENTS,
  },
  add_refund_note: {
    input: () => ({ refundId: refundIdFor(gateway.sandbox.workspaceId, "table"), note: "Returned." }),
    allowed: OUR_AGENTS,
  },
  cancel_refund: { input: () => ({ requestKey: "table" }), allowed: ["agent"] },
};

const keys = {};
const bulkIds = {};
const emailOf = (person) => `${person.replace(/\W/g, "")}@sample.example`;

beforeAll(async () => {
  const { sandbox, base } = gateway;
  const addMember = (at, person, role) =>
    gateway.submit(`${at}/members`, `${at}/members`, { email: emailOf(person), role });
  for (const role of ["viewer", "approver", "admin"]) await addMember(base, role, role);

  sandbox.stripe.addKey("sk_test_other", "acct_other");
  const other = await gateway.addWorkspace();
  const account = {
    name: "Other",
    accountId: "acct_other",
    secretName: "PROVIDER_OTHER",
    currencies: "usd",
    scope: "account",
  };
  await gateway.submit(`${other}/connections`, `${other}/providers/stripe`, account);
  await addMember(other, "other workspace's admin", "admin");
  const { id: connectionIds } = await sandbox.db.prepare("select id from connections where name = 'Other'").first();
  Object.assign(keys, {
    agent: sandbox.agentKey,
    recorder: sandbox.recorderKey,
    "fellow agent": (await gateway.addAgent()).key,
    "other workspace's agent": (await gateway.addAgent({ connectionIds }, other)).key,
  });

  // A list is confirmed by its maker alone, so each has their own.
  for (const person of APPROVER) {
    const { id } = (await gateway.waiting()).refund;
    const formToken = formTokenFor(new Settings({ FORM_SECRET }), emailOf(person));
    const drafted = await gateway.post(base, { formToken, verb: "reject", ids: id }, emailOf(person));
    const list = drafted.headers.get("Location");
    await gateway.submit(list, list, {}, emailOf(person));
    bulkIds[person] = list.split("/").at(-1);
  }
});

/** Straight at the Worker, with all that the actor could have: the right Origin, and its own form token. */
async function getsThrough(route, actor) {
  const { sandbox } = gateway;
  const [method, pattern] = route.split(" ");
  const ids = {
    workspaceId: sandbox.workspaceId,
    refundId: sandbox.sampleRefundId,
    id: sandbox.sampleRefundId,
    paymentId: sandbox.samplePaymentId,
    connectionId: sandbox.stripeConnectionId,
    agentId: sandbox.agentId,
    limitId: "lim_sample",
    currency: "usd",
    provider: "stripe",
    kind: "slack",
    channelId: "ntg_none",
    bulkId: bulkIds[actor] ?? bulkIds.owner,
  };
  const email = emailOf(actor);
  const claims = { iss: sandbox.url, aud: [sandbox.accessAudience], sub: "1", email, exp: Date.now() / 1000 + 60 };
  const headers = {
    Origin: sandbox.url,
    ...(keys[actor] && { Authorization: `Bearer ${keys[actor]}` }),
    ...(PEOPLE.includes(actor) && { "Cf-Access-Jwt-Assertion": await sandbox.accessToken(claims) }),
  };
  // The unknown field stops an allowed change just after its check of permission.
  const form = new URLSearchParams({
    formToken: formTokenFor(new Settings({ FORM_SECRET }), email),
    unknownField: "1",
  });
  // Without a note, the call would be refused before the refund is looked for.
  const json = JSON.stringify(pattern.endsWith("/notes") ? { note: "Returned." } : {});
  const body = method === "GET" ? undefined : pattern.startsWith("/admin") ? form : json;
  const { status } = await sandbox.direct(
    pattern.replace(/:(\w+)/g, (_, name) => ids[name]),
    { method, headers, body },
  );
  expect(status, `${route} as ${actor}`).toBeLessThan(500);
  return ![401, 403, 404].includes(status);
}

it("has a row for every route and tool", () => {
  const isMiddleware = ({ method, path }) => path.endsWith("*") && (method === "ALL" || path === "/v1/*");
  const routes = ROUTES.filter((route) => !isMiddleware(route)).map(
    ({ method, path }) => `${method === "ALL" ? "POST" : method} ${path}`,
  );
  expect([...new Set(routes)].sort()).toEqual(Object.keys(TABLE).sort());
  expect(TOOLS.map(({ name }) => name).sort()).toEqual(Object.keys(TOOL_TABLE).sort());
});

it.each(Object.entries(TABLE))("%s", async (route, allowed) => {
  const through = [];
  for (const actor of EVERYONE) if (await getsThrough(route, actor)) through.push(actor);
  expect(through.sort()).toEqual([...allowed].sort());
});

it.each(Object.entries(TOOL_TABLE))("the tool %s", async (name, { input, allowed }) => {
  const through = [];
  for (const actor of ANY_AGENT) {
    const client = await MCP_CLIENTS["v2 client, 2026 protocol"](gateway.sandbox.url, keys[actor]);
    const result = await callTool(client, name, input());
    if (!result.isError && result.data?.length !== 0) through.push(actor);
    await client.close();
  }
  expect(through).toEqual(allowed);
});
