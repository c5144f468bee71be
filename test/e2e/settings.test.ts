import pMap from "p-map";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { STRIPE_ACCOUNT_ID } from "../../src/sandbox/worker-vars.ts";
import { hiddenFields, useGateway } from "../support/gateway.ts";

const SECRETS = {
  PROVIDER_LIVE: "rk_live_shop",
  PROVIDER_PLATFORM: "sk_test_platform",
  PROVIDER_PUBLISHABLE: "pk_live_shop",
  PROVIDER_ORGANIZATION: "sk_org_live_shop",
};
const gateway = useGateway({ vars: SECRETS });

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
    /Spent \$5,000\.00 Held \$0\.00 Left \$0\.00 .* Agent \d: \$/,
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
