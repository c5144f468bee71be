/** An owner's session, as a script would hold it, against every form of a live workspace. A new route needs a row. */
import { beforeAll, describe, expect, it } from "vitest";
import { formTokenFor } from "../../src/features/auth/forms.ts";
import { Settings } from "../../src/platform/settings.ts";
import { newAuthenticator } from "../support/authenticator.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { ROUTES } from "../support/routes.ts";

const OWNER = "owner@sample.example";
const MEMBER = "member@sample.example";
const FORM_SECRET = "permissions".repeat(3);
const LIVE_KEY = "rk_live_shop";
const gateway = useGateway({
  vars: { FORM_SECRET, OWNER_EMAILS: OWNER, PROVIDER_LIVE: LIVE_KEY, REQUIRE_PASSKEYS: "none" },
});

const W = "/admin/w/:workspaceId";
const R = "/admin/refunds/:refundId";
const ACCOUNT = { name: "Live", accountId: "acct_shop", secretName: "PROVIDER_LIVE", currencies: "usd" };
const CHANNEL = { name: "Shop", url: "https://receiver.example/refunds", secretName: "NOTICE_WEBHOOK" };
const ids = {
  turn: "off",
  currency: "usd",
  provider: "stripe",
  kind: "webhook",
  channelId: "ntg_none",
  limitId: "lim_none",
};
let agentKey: string;
let payment: string;
let digest: string;
let consent: string;
let owners;
let scripts;

/** Each form is valid, so only the passkey is missing. */
const NEEDS_PASSKEY = {
  "/admin/workspaces": () => ({ name: "Another", mode: "live", timeZone: "UTC" }),
  "/admin/oauth/authorize": () => ({ agent: `${ids.workspaceId}/${ids.agentId}` }),
  "/admin/passkeys/confirm": () => ({ fingerprint: scripts.fingerprint }),
  "/admin/passkeys/remove": () => ({ fingerprint: owners.fingerprint }),
  [`${R}/approve`]: () => ({ digest }),
  [`${R}/less`]: () => ({ digest, amount: "1.00" }),
  [`${R}/resolve`]: () => ({ outcome: "not_refunded", note: "Checked." }),
  [`${R}/acknowledge`]: () => ({}),
  [`${W}/bulk/:bulkId`]: () => ({ verb: "approve" }),
  [`${W}/payments/:paymentId`]: () => ({ requestKey: "by-staff", amount: "1.00" }),
  [`${W}/staff-refunds`]: () => ({ makersMayVote: "true" }),
  [`${W}/unpause`]: () => ({}),
  [`${W}/limits`]: () => ({ amount: "900", currency: "usd", period: "day" }),
  [`${W}/limits/:limitId`]: () => ({ amount: "900", currency: "usd" }),
  [`${W}/limits/:limitId/remove`]: () => ({}),
  [`${W}/rules/:currency`]: () => ({ byRuleUpTo: "500" }),
  [`${W}/workspace`]: () => ({ name: "Renamed", reviewHours: "48", reviewDays: "2", maxOpenRequests: "5" }),
  [`${W}/workspace/remove`]: () => ({ way: "archive" }),
  [`${W}/retention`]: () => ({}),
  [`${W}/customers/:paymentId/erase`]: () => ({ payments: "1" }),
  [`${W}/agents`]: () => ({ name: "New", kind: "agent", faces: "staff", connectionIds: ids.connectionId }),
  [`${W}/agents/:agentId`]: () => ({ name: "New", faces: "staff", connectionIds: ids.connectionId }),
  [`${W}/agents/:agentId/keys`]: () => ({}),
  [`${W}/agents/:agentId/disabled`]: () => ({ disabled: "false" }),
  [`${W}/agents/:agentId/remove`]: () => ({ way: "restore" }),
  [`${W}/members`]: () => ({ email: "new@sample.example", role: "admin" }),
  [`${W}/members/remove`]: () => ({ email: MEMBER }),
  [`${W}/providers/:provider`]: () => ({ ...ACCOUNT, scope: "account" }),
  [`${W}/connections/:connectionId`]: () => ({ name: "Renamed", secretName: "PROVIDER_LIVE", currencies: "usd" }),
  [`${W}/connections/:connectionId/check`]: () => ({}),
  [`${W}/connections/:connectionId/scope`]: () => ({ scope: "recorded" }),
  [`${W}/connections/:connectionId/follow-ups`]: () => ({ cancellation: "on", creditNotes: "silent" }),
  [`${W}/connections/:connectionId/remove`]: () => ({ way: "archive" }),
  [`${W}/connections/:connectionId/backfill`]: () => ({ from: "2026-01-01" }),
  [`${W}/connections/:connectionId/reread`]: () => ({}),
  [`${W}/email/:turn`]: () => ({}),
  [`${W}/email-test`]: () => ({}),
  [`${W}/targets/:kind`]: () => CHANNEL,
  [`${W}/notices/:channelId`]: () => CHANNEL,
  [`${W}/notices/:channelId/test`]: () => ({}),
  [`${W}/notices/:channelId/remove`]: () => ({}),
};

/** Each can only stop money or add information. They are tried last, in this order. */
const NEEDS_NONE = {
  "/admin/recovery": () => ({}),
  [W]: () => ({ verb: "reject", ids: ids.refundId }),
  [`${R}/check`]: () => ({}),
  [`${R}/ask`]: () => ({ question: "Is there a photo?" }),
  [`${R}/comment`]: () => ({ comment: "I asked for a photo." }),
  [`${R}/reject`]: () => ({}),
  [`${R}/cancel`]: () => ({}),
  [`${W}/pause`]: () => ({}),
  [`${W}/agents/:agentId/revoke`]: () => ({ credentialId: ids.credentialId }),
};

const pathOf = (route: string) =>
  route === "/admin/oauth/authorize" ? consent : route.replace(/:(\w+)/g, (_, name) => ids[name]);
const rows = async (sql: string) => (await gateway.sandbox.db.prepare(sql).all()).results;
const formToken = formTokenFor(new Settings({ FORM_SECRET }), OWNER);
const send = (path: string, fields) => gateway.post(path, { formToken, once: crypto.randomUUID(), ...fields }, OWNER);

/** Goes on past a page that asks whether the person is sure. */
async function press(route: string, fields) {
  const page = await send(pathOf(route), fields);
  return page.status === 200 ? send(pathOf(route), hiddenFields(page.html, pathOf(route))) : page;
}

function ceremonyOn({ html }, kind: "create" | "get") {
  const form = html.split("<form").find((part) => part.includes(`data-ceremony="${kind}"`));
  const options = JSON.parse(/data-options="([^"]*)"/.exec(form)[1].replaceAll("&quot;", '"'));
  const action = /action="([^"]*)"/.exec(form)[1];
  return { options, action: action.replaceAll("&amp;", "&"), fields: hiddenFields(`<form${form}`, action) };
}

async function enrol() {
  const device = await newAuthenticator(OWNER, gateway.sandbox.url);
  const { options, action, fields } = ceremonyOn(await gateway.open("/admin/passkeys", OWNER), "create");
  const page = await send(action, { ...fields, name: "Phone", passkeyCredential: device.create(options) });
  expect(page.status, page.text).toBe(303);
  return device;
}

/** Gives a way to post the signed form. */
async function signPrompt(page, device) {
  const { options, action, fields } = ceremonyOn(page, "get");
  const signed = { ...fields, passkeyCredential: await device.get(options) };
  return (changes = {}, to = action) => gateway.post(to, { ...signed, ...changes }, OWNER);
}

async function waiting() {
  const { paymentIntentId } = gateway.sandbox.stripe.createPayment(LIVE_KEY, { amount: 10_000, currency: "usd" });
  const { status, body } = await gateway.request({ paymentId: paymentIntentId, amountMinor: 2500 }, agentKey);
  expect(status, JSON.stringify(body)).toBe(201);
  const path = `/admin/refunds/${body.id}`;
  const { digest } = hiddenFields((await gateway.open(path, OWNER)).html, `${path}/approve`);
  return { id: body.id, paymentId: body.paymentId, providerPaymentId: paymentIntentId, digest, path };
}

const TABLES = ["workspaces", "members", "limits", "agents", "events", "bulks", "passkeys", "spent_nonces"];
const state = () =>
  Promise.all([...TABLES, "audit where kind = 'change'"].map((table) => rows(`select * from ${table}`)));

beforeAll(async () => {
  const { sandbox } = gateway;
  sandbox.stripe.addKey(LIVE_KEY, "acct_shop");
  const made = await send("/admin/workspaces", { name: "Real shop", mode: "live", timeZone: "UTC" });
  ids.workspaceId = made.headers.get("Location").split("/")[3];
  await press(`${W}/providers/:provider`, { ...ACCOUNT, scope: "account" });
  [{ id: ids.connectionId }] = await rows("select id from connections where mode = 'live'");
  await press(`${W}/members`, { email: MEMBER, role: "approver" });
  await press(`${W}/limits`, { amount: "500", currency: "usd", period: "day" });
  [{ id: ids.limitId }] = await rows(`select id from limits where workspace_id = '${ids.workspaceId}'`);
  const added = await press(`${W}/agents`, { ...NEEDS_PASSKEY[`${W}/agents`](), name: "Support" });
  agentKey = /rg_live_[\w-]{43}/.exec((await gateway.follow(added, OWNER)).html)[0];
  [{ id: ids.credentialId, agent_id: ids.agentId }] = await rows(
    "select * from credentials where label like 'rg_live%'",
  );

  const request = await waiting();
  Object.assign(ids, { refundId: request.id, paymentId: request.paymentId });
  ({ digest, providerPaymentId: payment } = request);
  ids.bulkId = (await press(W, { verb: "approve", ids: request.id })).headers.get("Location").split("/").at(-1);

  const redirect_uri = "http://127.0.0.1:3118/callback";
  const client = { client_name: "Sample", redirect_uris: [redirect_uri], token_endpoint_auth_method: "none" };
  const { client_id } = (await gateway.call("POST", "/oauth/register", client)).body;
  const challenge = { code_challenge: "c".repeat(43), code_challenge_method: "S256" };
  consent = `/admin/oauth/authorize?${new URLSearchParams({ response_type: "code", client_id, redirect_uri, ...challenge })}`;

  owners = await enrol();
  await sandbox.restartWorker({ vars: { REQUIRE_PASSKEYS: "live", TRUSTED_PASSKEY: owners.fingerprint } });
  scripts = await enrol();
});

it("has a row for every form of the console", () => {
  const posts = ROUTES.filter(({ method, path }) => method === "POST" && path.startsWith("/admin"));
  const known = [...Object.keys({ ...NEEDS_PASSKEY, ...NEEDS_NONE }), "/admin/passkeys/add"];
  expect([...new Set(posts.map(({ path }) => path))].sort()).toEqual(known.sort());
});

describe("changes nothing with no passkey, or with one that the script made", () => {
  it.each(Object.entries(NEEDS_PASSKEY))("%s", async (route, fields) => {
    const before = await state();
    const asked = await press(route, fields());
    expect(asked.text).toContain("Nothing is done until you confirm it with your passkey");
    const answered = await (await signPrompt(asked, scripts))();
    expect([asked.status, answered.status]).toEqual([403, 403]);
    expect(answered.text).toContain("could not be checked");
    expect(await state()).toEqual(before);
  });
});

it("approves no list that is passed off as a rejection", async () => {
  const before = await state();
  expect((await press(`${W}/bulk/:bulkId`, { verb: "reject" })).status).toBe(400);
  expect((await press(`${W}/bulk/:bulkId`, {})).status).toBe(403);
  expect(await state()).toEqual(before);
});

it("reaches no live money through a test workspace, which needs no passkey", async () => {
  const made = await send("/admin/workspaces", { name: "Side", mode: "test", timeZone: "UTC" });
  const side = made.headers.get("Location").replace("/setup", "");
  const { base, sandbox } = gateway;
  const before = await state();
  const connected = await send(`${side}/providers/stripe`, { ...ACCOUNT, scope: "account" });
  expect(connected.text).toContain("is a live key");
  const path = `${base}/connections/${sandbox.stripeConnectionId}`;
  const swapped = await gateway.submit(path, path, { ...NEEDS_PASSKEY[`${W}/connections/:connectionId`]() }, OWNER);
  expect(swapped.text).toContain("is a live key");
  const inLiveWorkspace = [
    "/agents",
    "/agents/:agentId/keys",
    "/limits/:limitId/remove",
    "/payments/:paymentId",
    "/bulk/:bulkId",
  ];
  for (const route of inLiveWorkspace) {
    const { status } = await send(side + pathOf(route), NEEDS_PASSKEY[W + route]());
    // To remove what is not there is no error.
    expect(route.endsWith("/remove") ? [303, 404] : [400, 404], route).toContain(status);
  }
  expect(await state()).toEqual(before);
  expect(gateway.paidOut({ providerPaymentId: payment })).toEqual([]);
});

it("pays once for the owner's passkey, and only the request that it signed", async () => {
  const [request, other] = [await waiting(), await waiting()];
  const post = await signPrompt(await send(`${request.path}/approve`, { digest: request.digest }), owners);
  expect((await post({ digest: other.digest }, `${other.path}/approve`)).status).toBe(403);
  expect((await post({ amount: "1.00" }, `${request.path}/less`)).status).toBe(403);
  expect((await Promise.all([post(), post()])).map(({ status }) => status)).toEqual([303, 303]);
  await gateway.until(request.id, "succeeded", agentKey);
  await post();
  expect([gateway.paidOut(request), gateway.paidOut(other)]).toEqual([[2500], []]);
});

it.each([`${W}/agents/:agentId/keys`, "/admin/oauth/authorize", "/admin/workspaces"])(
  "makes one change of a double tap on %s",
  async (route) => {
    const changes = async () => (await rows("select id from audit where kind = 'change'")).length;
    const before = await changes();
    const post = await signPrompt(await press(route, NEEDS_PASSKEY[route]()), owners);
    expect((await Promise.all([post(), post()])).map(({ status }) => status)).toEqual([303, 303]);
    expect(await changes()).toBe(before + 1);
  },
);

it("takes the short list with no passkey", async () => {
  for (const [route, fields] of Object.entries(NEEDS_NONE)) {
    if (route === `${R}/cancel`) ids.refundId = (await waiting()).id;
    const page = await press(route, fields());
    expect(page.status, `${route}: ${page.text}`).toBe(303);
  }
  expect((await press(`${W}/agents/:agentId/disabled`, { disabled: "true" })).status).toBe(303);
  expect(gateway.paidOut({ providerPaymentId: payment })).toEqual([]);
});
