/** Calls made for one customer, through the real transports. */
import { decodeJwt } from "jose";
import { beforeEach, expect, it, vi } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { bearer, CHAT_KEY, forCustomer, openTransports, RECORDER_KEY, STAFF_KEY } from "../support/transports.ts";
import { OWNER, RECEIVER, STRIPE_KEY, WORKSPACE_ID } from "../support/world.ts";

const KIM = "kim@sample.example";
const LEE = "lee@sample.example";
const kim = forCustomer(KIM);
const staff = bearer(STAFF_KEY);

let world, http, mcp, tool, kims, lees;
beforeEach(async () => {
  ({ world, http, mcp, tool } = await openTransports());
  await world.pay(3000, { email: KIM, created: world.now - 2 * DAY_MS });
  kims = await world.pay(10_000, { email: KIM, name: "Kim Lee", created: world.now - DAY_MS });
  lees = await world.pay(10_000, { email: LEE, name: "Kim Lee" });
});

const request = (headers, paymentId, more = {}) =>
  http(headers, "/v1/refunds", { paymentId, amountMinor: 500, requestKey: "key", ...more });
const makeToken = (input, headers = bearer(CHAT_KEY)) => http(headers, "/v1/customer-tokens", input);
const addressesSeenBy = async (headers) => {
  const { body } = await http(headers, "/v1/payments");
  return body.code ?? [...new Set(body.data.map(({ customer }) => customer.email))];
};

it("a customer is told no limit, threshold, approval link or time of the oldest record", async () => {
  const rule = { byRuleUpToMinor: 1100, twoApproversAboveMinor: 3300, refuseAboveMinor: 8800 };
  await world.sql("update workspaces set rules = ?", JSON.stringify({ usd: rule }));
  const limit =
    "insert into limits (workspace_id, id, currency, period, amount_minor) values (?, 'l', 'usd', 'day', 7700)";
  await world.sql(limit, WORKSPACE_ID);
  async function toldTo(headers, amounts) {
    const told = [];
    for (const amountMinor of amounts) {
      const input = { paymentId: kims, amountMinor, requestKey: `key-${amountMinor}`, currency: "usd" };
      const { body } = await http(headers, "/v1/refunds", input);
      told.push(body, await tool(headers, "request_refund", input));
      if (!body.id) continue;
      told.push((await http(headers, `/v1/refunds/${body.id}`)).body);
      told.push(decodeJwt((await http(headers, `/v1/refunds/${body.id}/receipt`)).body.receipt));
    }
    for (const path of ["whoami", "payments", `payments/${kims}`, "refunds"])
      told.push((await http(headers, `/v1/${path}`)).body);
    told.push(await tool(headers, "list_payments"), await tool(headers, "get_refund_status", { query: KIM }));
    return JSON.stringify(told);
  }
  let [toCustomer, toStaff] = ["", ""];
  for (const amounts of [
    [9000, 8000],
    [500, 4000, 1000],
  ]) {
    toCustomer += await toldTo(kim, amounts);
    toStaff += await toldTo(staff, amounts);
  }
  for (const code of ["limit_exceeded", "refused_by_rule"]) expect(toCustomer).toContain(code);
  for (const secret of [
    "$11.00",
    "$33.00",
    "$88.00",
    ":7700",
    "remainingMinor",
    "/admin/",
    "approvalUrl",
    "recordsSince",
  ]) {
    expect(toStaff).toContain(secret);
    expect(toCustomer).not.toContain(secret);
  }
  expect(toCustomer).not.toMatch(/\$7[27]\.00/);
});

it("a customer whose request waits for a full limit is not told why", async () => {
  await world.sql("update workspaces set rules = ?", JSON.stringify({ usd: { byRuleUpToMinor: 5000 } }));
  const limit =
    "insert into limits (workspace_id, id, currency, period, amount_minor) values (?, 'l', 'usd', 'day', 3000)";
  await world.sql(limit, WORKSPACE_ID);
  const ask = (headers, paymentId) =>
    http(headers, "/v1/refunds", { paymentId, amountMinor: 2000, requestKey: `for-${paymentId}`, currency: "usd" });
  expect((await ask(staff, lees)).body.status).toBe("approved");
  const { body } = await ask(kim, kims);
  expect(body.status).toBe("awaiting_approval");
  const toldTo = async (headers) =>
    JSON.stringify([
      (await http(headers, `/v1/refunds/${body.id}`)).body,
      decodeJwt((await http(headers, `/v1/refunds/${body.id}/receipt`)).body.receipt),
      await tool(headers, "get_refund_status", { refundId: body.id }),
    ]);
  expect(await toldTo(staff)).toContain("a limit has too little left");
  expect(JSON.stringify(body) + (await toldTo(kim))).not.toMatch(/limit/i);
});

it("another customer's key is a conflict that names nothing", async () => {
  await request(forCustomer(LEE), lees);
  for (const paymentId of [kims, lees, "pi_missing"]) {
    expect((await request(kim, paymentId)).body).toEqual({
      type: "urn:refundgate:request_key_conflict",
      title: "request key conflict",
      status: 409,
      code: "request_key_conflict",
      detail: "This requestKey is already in use in the workspace. Choose another.",
      field: "requestKey",
    });
  }
});

it.each(["", " ", ",", `${KIM},`, "Kim Lee", "*", `"a@b,${LEE},c"@sample.example`])(
  "the header %j is refused, even with a key that needs none",
  async (value) => {
    const headers = forCustomer(value, STAFF_KEY);
    for (const { body } of [await http(headers, "/v1/payments"), await mcp(headers, "tools/list")])
      expect(body).toMatchObject({ code: "invalid_request", field: "Refundgate-Customer" });
  },
);

it("a repeated header is one list, as HTTP has it", async () => {
  expect(await addressesSeenBy([...kim, ["Refundgate-Customer", LEE]])).toEqual([LEE, KIM]);
  expect(await addressesSeenBy([...kim, ["Refundgate-Customer", ""]])).toBe("invalid_request");
});

it("the header confines a staff key too, takes a customer id, and is not for recorders", async () => {
  expect(await addressesSeenBy(forCustomer(KIM.toUpperCase(), STAFF_KEY))).toEqual([KIM]);
  const saved = await world.pay(100, { customer: { email: "saved@sample.example" } });
  const { providerId } = (await http(staff, `/v1/payments/${saved}`)).body.customer;
  expect(await addressesSeenBy(forCustomer(providerId))).toEqual(["saved@sample.example"]);
  expect((await http(forCustomer(KIM, RECORDER_KEY), "/v1/whoami")).body.code).toBe("forbidden");
});

it("a customer-facing key does nothing until a customer is named", async () => {
  const bare = bearer(CHAT_KEY);
  const { id } = (await request(kim, kims)).body;
  const reads = ["whoami", "payments", `payments/${kims}`, "refunds", `refunds/${id}`, `refunds/${id}/receipt`];
  const answers = [
    await request(bare, lees),
    await http(bare, `/v1/refunds/${id}/cancel`, {}),
    await mcp(bare, "ping"),
  ];
  for (const path of reads) answers.push(await http(bare, `/v1/${path}`));
  for (const answer of answers) expect(answer).toMatchObject({ status: 403, body: { code: "customer_required" } });
});

it.each([
  [undefined, HOUR_MS],
  [86_400, DAY_MS],
])("a token with ttlSeconds %s expires at the time that it states", async (ttlSeconds, ms) => {
  world.now += 400;
  const { token, expiresAt } = (await makeToken({ customer: KIM, ttlSeconds })).body;
  expect(Date.parse(expiresAt)).toBe(world.now + ms);
  world.now += ms - 1;
  expect(await addressesSeenBy(bearer(token))).toEqual([KIM]);
  world.now += 1;
  expect(await addressesSeenBy(bearer(token))).toBe("unauthorized");
  expect((await makeToken({ customer: KIM, ttlSeconds: 86_401 })).body.field).toBe("ttlSeconds");
});

it.each(["credentials set revoked_at = 1", "credentials set expires_at = 1", "agents set disabled = 1"])(
  "a token dies with its key: %s",
  async (change) => {
    const { token } = (await makeToken({ customer: KIM })).body;
    await world.sql(`update ${change}`);
    expect(await addressesSeenBy(bearer(token))).toBe("unauthorized");
    expect((await mcp(bearer(token), "tools/list")).status).toBe(401);
  },
);

it("a token cannot be widened or altered, and makes no other", async () => {
  const { token } = (await makeToken({ customer: [KIM, "cus_1"] })).body;
  expect(await addressesSeenBy(forCustomer("cus_1", token))).toEqual([]);
  expect(await addressesSeenBy(forCustomer(`${KIM},${LEE}`, token))).toBe("forbidden");
  expect(await addressesSeenBy(bearer(token.replace("..", "..AAAA")))).toBe("unauthorized");
  for (const headers of [bearer(token), kim, bearer(RECORDER_KEY)])
    expect((await makeToken({ customer: KIM }, headers)).body.code).toBe("forbidden");
});

it('"refund my last order" is two calls, and "actually, cancel that" one more', async () => {
  const [{ id: paymentId, currency, providerPaymentId }] = (await tool(kim, "list_payments")).data;
  expect(providerPaymentId).toBe(kims);
  const requestKey = `${paymentId}:full`;
  const refund = await tool(kim, "request_refund", { paymentId, currency, full: true, requestKey });
  expect(refund).toMatchObject({ status: "awaiting_approval", amountMinor: 10_000 });
  expect((await tool(staff, "cancel_refund", { requestKey })).code).toBe("forbidden");
  for (const name of [{ requestKey }, { refundId: refund.id }])
    expect((await tool(kim, "cancel_refund", name)).status).toBe("canceled");
  await expect(world.approve(refund.id)).rejects.toMatchObject({ refusal: { code: "wrong_status" } });
});

it("cancel_refund is too late once the refund is sent", async () => {
  const { id } = (await request(kim, kims)).body;
  await world.approve(id);
  await world.drain();
  expect((await tool(kim, "cancel_refund", { refundId: id })).code).toBe("wrong_status");
});

it("the tools are described for a model that talks to the customer", async () => {
  const described = async (headers) => (await mcp(headers, "tools/list")).body.result.tools[0].description;
  expect(await described(kim)).toContain("the customer that you are talking to");
  expect(await described(staff)).not.toContain("the customer that you are talking to");
});

it.each(["damaged", "wrong_item", "not_received", "order_canceled"])(
  "%s and a reference reach search and webhooks, and Stripe gets a reason that it knows",
  async (reason) => {
    await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
    const { id } = (await request(kim, kims, { reason, reference: "#ZD-881" })).body;
    await world.approve(id);
    await world.pass(MINUTE_MS);
    expect(world.stripe.refundsOf(kims)).toMatchObject([{ reason: "requested_by_customer" }]);
    for (const headers of [kim, staff])
      expect((await http(headers, "/v1/refunds?query=zd-881")).body.data).toMatchObject([{ id, reference: "#ZD-881" }]);
    expect(JSON.parse(world.received.at(-1).body).data).toMatchObject({ reference: "#ZD-881", reason });
    expect((await request(kim, kims, { reason, reference: "882" })).body.field).toBe("reference");
  },
);

it("a confined search costs no more trips than another", async () => {
  await world.sql("update connections set scope = 'account'");
  await world.sql("update credentials set last_used_at = ?", world.now);
  const batch = vi.spyOn(world.database, "batch");
  const tripsOf = async (headers, path) => {
    batch.mockClear();
    expect((await http(headers, path)).status).toBe(200);
    return batch.mock.calls.length;
  };
  for (const path of ["payments", "payments?query=kim+lee", `payments?query=${kims}`, "refunds", "refunds?query=kim"])
    expect(await tripsOf(kim, `/v1/${path}`), path).toBeLessThanOrEqual(await tripsOf(staff, `/v1/${path}`));
  const unseen = () => world.stripe.createPayment(STRIPE_KEY, { amount: 100, currency: "usd", email: KIM }).chargeId;
  const search = (headers) => tripsOf(headers, `/v1/payments?query=${unseen()}`);
  expect(await search(kim)).toBeLessThanOrEqual(await search(staff));
});
