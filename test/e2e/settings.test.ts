import pMap from "p-map";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { STRIPE_ACCOUNT_ID } from "../../src/sandbox/worker-vars.ts";
import { describeWithBrowser } from "../support/browser.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";
import { DESK, PHONE, useTabs } from "../support/tab.ts";

const SECRETS = {
  PROVIDER_LIVE: "rk_live_shop",
  PROVIDER_PLATFORM: "sk_test_platform",
  PROVIDER_PUBLISHABLE: "pk_live_shop",
  PROVIDER_ORGANIZATION: "sk_org_live_shop",
};
const gateway = useGateway({ vars: { ...SECRETS, REQUIRE_PASSKEYS: "none" } });

beforeAll(() => {
  const { stripe } = gateway.sandbox;
  stripe.addKey(SECRETS.PROVIDER_LIVE, "acct_shop");
  stripe.addKey("rk_live_elsewhere", "acct_elsewhere");
  stripe.addKey(SECRETS.PROVIDER_PLATFORM, "acct_platform");
  stripe.addConnectedAccount("acct_platform", "acct_seller");
});

const connect = (base, fields) =>
  gateway.submit(`${base}/connections`, `${base}/providers/stripe`, {
    name: `Stripe ${fields.connectedAccountId ?? fields.accountId}`,
    currencies: "USD, eur",
    scope: "recorded",
    ...fields,
  });

async function connected(base, fields) {
  const page = await connect(base, fields);
  expect(page.status, page.text).toBe(303);
  const { id } = await gateway.sandbox.db
    .prepare("select id from connections where account_id = ?")
    .bind(fields.connectedAccountId ?? fields.accountId)
    .first();
  const [agent, recorder] = [
    await gateway.addAgent({ connectionIds: id }, base),
    await gateway.addAgent({ connectionIds: id, kind: "recorder" }, base),
  ];
  const ask = async (key, payment = {}) => {
    const { paymentIntentId } = gateway.sandbox.stripe.createPayment(key, {
      amount: 10_000,
      currency: "usd",
      ...payment,
    });
    await gateway.call("POST", "/v1/payments", { providerPaymentId: paymentIntentId }, recorder.key);
    return {
      providerPaymentId: paymentIntentId,
      ...(await gateway.request({ paymentId: paymentIntentId, amountMinor: 2500 }, agent.key)),
    };
  };
  return { id, agent, ask };
}

it("sends exactly 50 of 200 approvals of $100 that race across 5 agents against a shared $5,000", async () => {
  const agents = await Promise.all([1, 2, 3, 4, 5].map((number) => gateway.addAgent({ name: `Agent ${number}` })));
  const prepare = async (_, index) => {
    const payment = await gateway.pay(10_000);
    const { body } = await gateway.request({ paymentId: payment.id, full: true }, agents[index % 5].key);
    const action = `/admin/refunds/${body.id}/approve`;
    return { payment, action, form: hiddenFields((await gateway.open(`/admin/refunds/${body.id}`)).html, action) };
  };
  const all = await pMap(Array(200).fill(0), prepare, { concurrency: 8 });
  const answers = await Promise.all(all.map(({ action, form }) => gateway.post(action, form)));
  expect(answers.filter(({ status }) => status === 303)).toHaveLength(50);
  expect(answers.filter(({ text }) => /has only \$0\.00 left\. It resets/.test(text))).toHaveLength(150);

  await vi.waitFor(async () => expect(await gateway.count("refunds where status = 'succeeded'")).toBe(50), {
    timeout: 30_000,
  });
  expect(all.flatMap(({ payment }) => gateway.paidOut(payment))).toEqual(Array(50).fill(10_000));
  expect(await gateway.count("refunds where status = 'awaiting_approval' and amount_minor = 10000")).toBe(150);
  expect((await gateway.open(`${gateway.base}/limits`)).text).toMatch(
    /Refunded \$5,000\.00 Approved, not yet paid \$0\.00 Left \$0\.00 .* Agent \d: \$/,
  );

  await gateway.submit(`${gateway.base}/limits`, `${gateway.base}/limits/lim_sample/remove`);
});

describe("a live workspace", () => {
  const good = { accountId: "acct_shop", secretName: "provider_live" };
  let base;
  beforeAll(async () => {
    base = await gateway.addWorkspace({ name: "Real shop", mode: "live", timeZone: "america/mexico city" });
  });

  it.each([
    [{ secretName: "PROVIDER_STRIPE_SAMPLE" }, "is a test key, but this is a live workspace"],
    [{ secretName: "PROVIDER_PUBLISHABLE" }, "publishable key"],
    [{ secretName: "PROVIDER_ORGANIZATION" }, "organization key"],
    [{ secretName: "PROVIDER_MISSING" }, "is not set"],
    [{ secretName: "FORM_SECRET" }, "begins with PROVIDER_"],
    [{ secretName: SECRETS.PROVIDER_LIVE }, "Never type the secret"],
    [{ accountId: "acct_other" }, "is a key of acct_shop, not of acct_other"],
    [{ currencies: "usd, ugx" }, "two different units"],
  ])("refuses the connection %j", async (change, cause) => {
    const page = await connect(base, { ...good, ...change });
    expect(page).toMatchObject({ status: 400, text: expect.stringContaining(cause) });
    expect(page.html).not.toContain(SECRETS.PROVIDER_LIVE);
  });

  it("refunds live money, says so everywhere, and sends nothing once its secret is another account's", async () => {
    const { agent, ask } = await connected(base, good);
    expect(agent.key).toMatch(/^rg_live_/);
    const first = await ask(SECRETS.PROVIDER_LIVE);
    expect(first.body.mode).toBe("live");
    expect((await gateway.open(`/admin/refunds/${first.body.id}`)).text).toContain("Live: real money");
    await gateway.approve(first.body.id);
    await gateway.until(first.body.id, "succeeded", agent.key);
    expect(gateway.paidOut(first)).toEqual([2500]);

    const second = await ask(SECRETS.PROVIDER_LIVE);
    await gateway.sandbox.restartWorker({ vars: { PROVIDER_LIVE: "rk_live_elsewhere" } });
    await gateway.approve(second.body.id);
    await vi.waitFor(
      async () => expect((await gateway.open(base)).text).toContain("is a key of acct_elsewhere, not of acct_shop"),
      { timeout: 10_000 },
    );
    expect(gateway.sandbox.stripe.calls.filter(({ idempotencyKey }) => idempotencyKey === second.body.id)).toEqual([]);
  });
});

describe("Stripe Connect", () => {
  const platform = { accountId: "acct_platform", secretName: "PROVIDER_PLATFORM" };

  it("refunds a direct charge on the connected account", async () => {
    const { agent, ask } = await connected(gateway.base, { ...platform, connectedAccountId: "acct_seller" });
    const made = await ask(SECRETS.PROVIDER_PLATFORM, { account: "acct_seller" });
    await gateway.approve(made.body.id);
    await gateway.until(made.body.id, "succeeded", agent.key);
    expect(gateway.paidOut(made)).toEqual([2500]);
  });

  it("refuses a destination charge until the owner chooses, then sends the choice that was approved", async () => {
    const { id, agent, ask } = await connected(gateway.base, platform);
    const charge = { destination: "acct_seller", applicationFee: 500 };
    expect((await ask(SECRETS.PROVIDER_PLATFORM, charge)).body.code).toBe("transfer_choice_missing");

    const path = `${gateway.base}/connections/${id}`;
    const choose = (transfers) =>
      gateway.submit(path, path, { name: "Platform", secretName: platform.secretName, currencies: "usd", transfers });
    await choose("reverse_both");
    const made = await ask(SECRETS.PROVIDER_PLATFORM, charge);
    await choose("reverse_nothing");
    expect((await gateway.open(`/admin/refunds/${made.body.id}`)).text).toContain(
      "The transfer is reversed. The application fee is refunded.",
    );
    await gateway.approve(made.body.id);
    await gateway.until(made.body.id, "succeeded", agent.key);
    expect(gateway.sandbox.stripe.refundsOf(made.providerPaymentId)[0].transfer_reversal).toBeTruthy();
  });

  it("keeps an account to one workspace", async () => {
    expect((await connect(await gateway.addWorkspace(), platform)).text).toContain("already connected");
  });
});

it("rotates a key without losing the agent's requests, and stores neither key", async () => {
  const agent = await gateway.addAgent();
  const path = `${gateway.base}/agents/${agent.id}`;
  const { body: refund } = await gateway.request({ paymentId: (await gateway.pay()).id, amountMinor: 100 }, agent.key);
  const revocation = hiddenFields((await gateway.open(path)).html, `${path}/revoke`);
  const newKey = await gateway.keyFrom(await gateway.submit(path, `${path}/keys`, { expiresInDays: "7" }));
  await gateway.post(`${path}/revoke`, revocation);

  expect((await gateway.get("/v1/whoami", agent.key)).body.detail).toContain("revoked");
  expect((await gateway.call("POST", `/v1/refunds/${refund.id}/cancel`, {}, newKey)).body.status).toBe("canceled");
  const stored = JSON.stringify(
    await gateway.sandbox.db.batch(
      ["credentials", "audit"].map((table) => gateway.sandbox.db.prepare(`select * from ${table}`)),
    ),
  );
  for (const key of [agent.key, newKey])
    expect(stored + (await gateway.open(path)).html + gateway.logs.join()).not.toContain(key);

  await gateway.sandbox.db.exec("update credentials set expires_at = 1 where expires_at is not null");
  expect((await gateway.get("/v1/whoami", newKey)).body.detail).toContain("expired");
});

it("shows a refused amount again exactly as it was typed", async () => {
  const path = `${gateway.base}/limits`;
  const page = await gateway.submit(path, path, { amount: "1.000", currency: "usd", period: "week" });
  expect(page).toMatchObject({ status: 400, text: expect.stringContaining("could be read two ways") });
  expect(page.html).toContain('value="1.000"');
  await gateway.submit(path, path, { amount: "1,000.00", currency: "usd", period: "week" });
  expect((await gateway.open(path)).text).toContain("$1,000.00 a week, shared");
});

it("shows a refund that too few people can approve, and refused requests", async () => {
  await gateway.submit(`${gateway.base}/rules`, `${gateway.base}/rules/jpy`, { twoApproversAbove: "¥100" });
  const payment = await gateway.pay(5000, { currency: "jpy" });
  const { body } = await gateway.request({ paymentId: payment.id, amountMinor: 500 });
  expect((await gateway.open(`/admin/refunds/${body.id}`)).text).toContain("it needs 2, and 1 can");
  await gateway.request({ paymentId: payment.id, amountMinor: 9999 });
  expect((await gateway.open(`${gateway.base}/audit?kind=refusal`)).text).toMatch(
    /Amount exceeds refundable Sample support agent/,
  );
});

it("the connection's page and the inbox name the permissions to add, until a check finds them", async () => {
  const { stripe, stripeKey, stripeConnectionId } = gateway.sandbox;
  const path = `${gateway.base}/connections/${stripeConnectionId}`;
  async function pagesWhenLacking(lacks) {
    stripe.addKey(stripeKey, STRIPE_ACCOUNT_ID, { lacks });
    await gateway.submit(path, `${path}/check`);
    return [(await gateway.open(path)).text, (await gateway.open(gateway.base)).text];
  }
  const [page, inbox] = await pagesWhenLacking(["Customers", "Invoices", "Balance"]);
  expect(page).toMatch(/Permissions to add.* Customers .* Invoices .* Balance .*\(optional\).* State Working/);
  expect(inbox).toContain("The key lacks read access to Customers, Invoices. Refunds are still sent.");
  for (const text of await pagesWhenLacking(["PaymentIntents"])) expect(text).toMatch(/PaymentIntents.*Not working/);
  for (const text of await pagesWhenLacking([])) expect(text).not.toMatch(/Permissions to add|PaymentIntents\./);
});

/** Opens a page now, and gives a function that sends one of its forms later. */
async function formAt(page, action = page) {
  const hidden = hiddenFields((await gateway.open(`${gateway.base}/${page}`)).html, `${gateway.base}/${action}`);
  return (fields = {}) => gateway.post(`${gateway.base}/${action}`, { ...hidden, ...fields });
}
const save = async (page, action, fields) => (await formAt(page, action))(fields);
const textAt = async (page) => (await gateway.open(`${gateway.base}/${page}`)).text;
const saying = (status, words) => ({ status, text: expect.stringContaining(words) });
const changesLogged = () => gateway.count("audit where kind = 'change'");

describe("a form that was left open", () => {
  it("does not bring back a person who was removed, and keeps what was typed", async () => {
    const email = "leaver@sample.example";
    await save("members", "members", { email, role: "approver" });
    const old = await formAt(`members?email=${email}`, "members");
    await save(`members?email=${email}`, "members/remove", {});
    const page = await old({ role: "admin", "ceilings.usd": "77" });
    expect(page).toMatchObject(saying(404, "is no longer a member"));
    expect(page.html).toContain('value="77"');
    expect(await gateway.count(`members where email = '${email}'`)).toBe(0);
  });

  it("does not lift a newer ceiling, or give an agent back a connection", async () => {
    const email = "capped@sample.example";
    await save("members", "members", { email, role: "approver" });
    const person = await formAt(`members?email=${email}`, "members");
    await person({ role: "approver", "ceilings.usd": "10" });
    expect(await person({ role: "admin" })).toMatchObject(saying(409, "Changed from none to 10.00"));

    const both = [gateway.sandbox.stripeConnectionId, gateway.sandbox.clipConnectionId];
    const { id, key } = await gateway.addAgent({ name: "Narrowed", connectionIds: both });
    const agent = await formAt(`agents/${id}`);
    await agent({ name: "Narrowed", faces: "staff", connectionIds: both[0] });
    expect((await agent({ name: "Renamed", faces: "staff", connectionIds: both })).status).toBe(409);
    expect((await gateway.get("/v1/whoami", key)).body.connections).toHaveLength(1);
  });

  it("is refused neither by an unrelated change nor by its own first tap, but by a newer amount", async () => {
    await save("limits", "limits", { amount: "900", currency: "usd", period: "total" });
    const { id } = await gateway.sandbox.db.prepare("select id from limits where period = 'total'").first();
    const send = await formAt("limits", `limits/${id}`);
    await save("members", "members", { email: "unrelated@sample.example", role: "viewer" });
    const before = await changesLogged();
    const tap = () => send({ amount: "$800" });
    expect([...(await Promise.all([tap(), tap()])), await tap()].map(({ status }) => status)).toEqual([303, 303, 303]);
    expect(await changesLogged()).toBe(before + 1);
    expect(await textAt("audit")).toContain("Changed the shared limit of $900.00 in total");
    expect(await send({ amount: "850" })).toMatchObject(saying(409, "Changed from 900.00 to 800.00"));
  });

  it("lets only one of two different saves that race go through", async () => {
    const send = await formAt("rules", "rules/eur");
    const answers = await Promise.all([send({ refuseAbove: "10" }), send({ refuseAbove: "20" })]);
    expect(answers.map(({ status }) => status).sort()).toEqual([303, 409]);
  });
});

it("two clicks make one agent or key, and each shows that key to its maker alone", async () => {
  const admin = "other-admin@sample.example";
  await save("members", "members", { email: admin, role: "admin" });
  const fields = { name: "Twice", kind: "recorder", connectionIds: gateway.sandbox.stripeConnectionId };
  async function clickTwice(send, fields) {
    const before = await gateway.count("credentials");
    const answers = [...(await Promise.all([send(fields), send(fields)])), await send(fields)];
    const keys = await Promise.all(answers.map((answer) => gateway.keyFrom(answer)));
    expect([new Set(keys).size, await gateway.count("credentials")]).toEqual([1, before + 1]);
    expect(JSON.stringify([...answers[0].headers]) + gateway.logs.join()).not.toContain(keys[0]);
    for (const page of [
      await gateway.follow(answers[0], admin),
      await gateway.open(answers[0].headers.get("Location")),
    ])
      expect(page.text).toContain("A key is shown only once");
    return (await gateway.get("/v1/whoami", keys[0])).body.agent.id;
  }
  const id = await clickTwice(await formAt("agents"), fields);
  await clickTwice(await formAt(`agents/${id}`, `agents/${id}/keys`), { expiresInDays: "30" });
  expect(await save("agents", "agents", { ...fields, name: "tw ICE" })).toMatchObject(saying(400, "Name is taken"));

  expect(await textAt(`agents/${id}`)).toMatch(/Made [^·]* by \S+@\S+ Last used [^·]* · Valid until/);
  await gateway.sandbox.db.exec(`update credentials set created_by = null, expires_at = 1 where agent_id = '${id}'`);
  // The audit log still names the maker, until the key no longer matches an entry.
  expect(await textAt(`agents/${id}`)).toMatch(/Made [^·]* by \S+@\S+ [^·]*· Expired/);
  await gateway.sandbox.db.exec(`update credentials set label = 'Unlogged' where agent_id = '${id}'`);
  expect(await textAt(`agents/${id}`)).toMatch(/Made [^·@]* · Expired/);
});

it.each([
  ["rules", "rules/usd", { byRuleUpTo: "lots" }, "“Approve automatically up to” must be a number"],
  ["rules", "rules/usd", { byRuleUpTo: "50", refuseAbove: "10" }, "Refuse above must not be below"],
  ["rules", "rules/usd", { maxAgeDays: "1.5" }, "“Days since the payment, at most” must be a whole number"],
  ["rules", "rules/usd", { reasonScope: "chosen" }, "Reasons cannot be empty. Tick at least one"],
  ["rules", "rules/usd", { reasonScope: "any", reasons: "damaged" }, "Reasons are ticked, but any reason"],
  ["agents", "agents", { name: "Unconnected", kind: "recorder" }, "Connections cannot be empty. Tick at least one"],
  [
    "members",
    "members",
    { email: "a@sample.example", role: "approver", "ceilings.usd": "x" },
    "Ceiling in USD must be",
  ],
  [
    "members",
    "members",
    { email: "a@sample.example", role: "viewer", "ceilings.usd": "5" },
    "must be empty for a viewer",
  ],
])("%s: %s %j is refused at its field", async (page, action, fields, words) => {
  const { status, html } = await save(page, action, fields);
  expect([status, /class="field-note">([^<]*)/.exec(html)?.[1]]).toEqual([400, expect.stringContaining(words)]);
});

it("refuses or explains settings that would do nothing, whenever that comes about", async () => {
  const { clipConnectionId, agentId } = gateway.sandbox;
  const limit = { amount: "100", currency: "usd", period: "day", appliesTo: clipConnectionId };
  expect(await save("limits", "limits", limit)).toMatchObject(saying(400, "allows only MXN, not USD"));

  await save("limits", "limits", { ...limit, currency: "mxn", appliesTo: agentId });
  const email = "second@sample.example";
  await save("members", "members", { email, role: "approver", "ceilings.mxn": "900" });
  await save("members?email=other-admin@sample.example", "members/remove", {});
  const tiers = { byRuleUpTo: "50", twoApproversAbove: "500", refuseAbove: "Off" };
  await save("rules", "rules/mxn", tiers);
  expect(await textAt("rules")).toContain("The MXN rule names no agent");
  const { html } = await gateway.open(`${gateway.base}/rules`);
  const agentIds = [...html.matchAll(/name="agentIds" value="(\w+)"/g)].map(([, id]) => id);
  await save("rules", "rules/mxn", { ...tiers, agentIds });
  expect(await textAt("rules")).toContain("A refund of up to MX$50.00 is approved automatically");
  expect(await textAt("rules")).toMatch(/No MXN limit covers .* so the rule approves nothing there/);
  const tooFew = /MX\$500\.00 take two approvers, but only \S+ can/;
  expect(await textAt("rules")).not.toMatch(tooFew);
  await save(`members?email=${email}`, "members/remove", {});
  for (const page of ["members", "rules"]) expect(await textAt(page)).toMatch(tooFew);
});

describeWithBrowser("settings in a browser", () => {
  const openTab = useTabs(gateway);

  it("an old rule form shows what changed, and saving it again keeps both changes", async () => {
    const tab = await openTab(PHONE);
    await tab.visit(`${gateway.base}/rules`);
    await tab.page.getByText("Edit the MXN rule").click();
    const form = tab.page.locator('form[action$="/rules/mxn"]');
    await form.getByLabel("Approve automatically up to").fill("60");
    const shown = JSON.parse(await form.locator('[name="shown"]').inputValue());
    await save("rules", "rules/mxn", { ...shown, refuseAbove: "700" });
    await tab.press("Save MXN rule");
    await tab.sees("Changed from off to 700.00");
    await tab.inspect("old-rule-form");
    await tab.press("Save MXN rule");
    await tab.sees("Saved.");
    const amounts = ["Approve automatically up to", "Refuse above"].map((label) => form.getByLabel(label).inputValue());
    expect(await Promise.all(amounts)).toEqual(["60.00", "700.00"]);
  });

  it("a double click shows the one new key, and a reload makes and shows none", async () => {
    const tab = await openTab(DESK);
    const path = `${gateway.base}/agents/${gateway.sandbox.agentId}`;
    const before = await gateway.count("credentials");
    await tab.visit(path);
    await tab.page.getByRole("button", { name: "Make a key" }).dblclick();
    const key = await tab.page.locator("pre").first().innerText();
    expect((await gateway.get("/v1/whoami", key)).status).toBe(200);
    await tab.page.reload();
    await tab.sees("A key is shown only once");
    expect(await gateway.count("credentials")).toBe(before + 1);
    await tab.follow("the agent's page");
    await tab.inspect("keys");
  });
});
