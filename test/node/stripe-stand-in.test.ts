import Stripe from "stripe";
import { expect, test } from "vitest";
import { ConnectionDropped, type JournalEntry, StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";

const KEY = "sk_test_sample";

function setUp(options: ConstructorParameters<typeof StripeStandIn>[0] = {}) {
  const clock = { now: Date.now() };
  const standIn = new StripeStandIn({ now: () => clock.now, ...options });
  standIn.addKey(KEY, "acct_shop");
  const client = (key: string) =>
    new Stripe(key, { httpClient: Stripe.createFetchHttpClient(standIn.fetch), maxNetworkRetries: 0 });
  const stripe = client(KEY);
  const pay = (extra = {}) => standIn.createPayment(KEY, { amount: 1000, currency: "usd", ...extra }).chargeId;
  const refund = (charge: string, amount = 400, idempotencyKey = `${charge}/${amount}`) =>
    stripe.refunds.create({ charge, amount, metadata: { request: "r1" } }, { idempotencyKey });
  const statuses = (charge: string) => standIn.refundsOf(charge).map((it) => it.status);
  const control = (name: string, body: unknown) =>
    standIn.fetch(new Request(`http://127.0.0.1/_sandbox/${name}`, { method: "POST", body: JSON.stringify(body) }));
  return { clock, standIn, client, stripe, pay, refund, statuses, control };
}

test("a payment is captured in part, refunded and expanded", async () => {
  const { stripe, refund } = setUp();
  const details = { receipt_email: "sample@example.com", metadata: { order_id: "7" } };
  const { id } = await stripe.paymentIntents.create({
    amount: 1000,
    currency: "usd",
    confirm: true,
    capture_method: "manual",
    ...details,
  });
  const charge = String((await stripe.paymentIntents.capture(id, { amount_to_capture: 800 })).latest_charge);
  for (let amount = 1; amount <= 11; amount++) await refund(charge, amount);
  const { latest_charge } = await stripe.paymentIntents.retrieve(id, { expand: ["latest_charge.refunds"] });
  expect(latest_charge).toMatchObject({ ...details, amount_refunded: 66, refunds: { has_more: true } });
  expect(await stripe.charges.retrieve(charge)).not.toHaveProperty("refunds");
  expect((await stripe.refunds.create({ payment_intent: id })).amount).toBe(734);
  await expect(refund(charge)).rejects.toMatchObject({ code: "charge_already_refunded" });
});

test("refunds that Stripe would refuse are refused", async () => {
  const { standIn, stripe, pay, refund } = setUp();
  const disputed = pay();
  standIn.dispute(disputed);
  expect((await stripe.disputes.list({ charge: disputed })).data).toMatchObject([{ is_charge_refundable: false }]);
  await expect(refund(disputed)).rejects.toMatchObject({ code: "charge_disputed" });
  await expect(refund(pay(), 1001)).rejects.toMatchObject({ param: "amount", code: undefined });
  await expect(refund(pay(), 0)).rejects.toMatchObject({ code: "parameter_invalid_integer" });
  await expect(refund(pay({ currency: "kwd" }), 15)).rejects.toMatchObject({ param: "amount" });
  await expect(refund(pay({ captured: 0 }))).rejects.toMatchObject({ code: "payment_intent_unexpected_state" });
  await expect(refund(pay({ failed: true }))).rejects.toMatchObject({ code: "charge_not_refundable" });
});

test("keys see only their own account and mode", async () => {
  const { standIn, client, stripe, pay } = setUp();
  standIn.addKey("rk_live_sample", "acct_shop", { canReadAccount: false });
  standIn.addConnectedAccount("acct_shop", "acct_seller");
  const live = client("rk_live_sample");
  const direct = pay({ account: "acct_seller" });
  await expect(live.accounts.retrieveCurrent()).rejects.toMatchObject({ statusCode: 403 });
  await expect(live.charges.retrieve(pay())).rejects.toMatchObject({ statusCode: 404 });
  await expect(stripe.charges.retrieve(direct)).rejects.toMatchObject({ statusCode: 404 });
  expect((await stripe.charges.retrieve(direct, {}, { stripeAccount: "acct_seller" })).id).toBe(direct);
  standIn.revokeKey(KEY);
  await expect(stripe.accounts.retrieveCurrent()).rejects.toMatchObject({ statusCode: 401 });
});

test("an idempotency key clashes in flight, replays, and lapses after a day", async () => {
  const { clock, standIn, pay, refund } = setUp();
  const charge = pay();
  standIn.latencyMs = 20;
  const [first, clash] = await Promise.all([refund(charge, 400, "k"), refund(charge, 400, "k").catch((it) => it)]);
  expect(clash.statusCode).toBe(409);
  const replay = await refund(charge, 400, "k");
  expect([replay.id, replay.lastResponse.headers["idempotent-replayed"]]).toEqual([first.id, "true"]);
  await expect(refund(charge, 300, "k")).rejects.toMatchObject({ type: "StripeIdempotencyError" });
  clock.now += 24 * 3_600_000;
  expect((await refund(charge, 400, "k")).id).not.toBe(first.id);
});

test.each([
  ["reply_lost", "dropped", ["succeeded"], 200, ["succeeded"]],
  ["request_lost", "dropped", [], 200, ["succeeded"]],
  ["error_500_after_commit", 500, ["succeeded"], 500, ["succeeded"]],
  ["error_500_before_commit", 500, [], 500, []],
  ["error_500_refund_later", 500, [], 500, ["succeeded"]],
  ["false_success_500", 500, ["succeeded"], 200, ["succeeded"]],
  ["not_json", 502, ["succeeded"], 200, ["succeeded"]],
  ["rate_limited", 429, [], 200, ["succeeded"]],
  ["lock_timeout", 429, [], 200, ["succeeded"]],
  ["unauthorized", 401, [], 200, ["succeeded"]],
  ["key_in_use", 409, ["succeeded"], 200, ["succeeded"]],
  ["balance_insufficient", 400, [], 400, []],
  ["approval_required", 400, [], 400, []],
  ["pending", 200, ["pending"], 200, ["succeeded"]],
  ["fails_later", 200, ["succeeded"], 200, ["failed"]],
  ["requires_action", 200, ["requires_action"], 200, ["requires_action"]],
  ["pending_forever", 200, ["pending"], 200, ["pending"]],
  ["fails_at_once", 200, ["failed"], 200, ["failed"]],
])("the fault %s answers %s", async (fault, first, atOnce, resent, later) => {
  const { clock, standIn, stripe, pay, refund, statuses, control } = setUp();
  const charge = pay();
  await control("faults", { paymentId: charge, faults: [fault] });
  const answer = await refund(charge).catch((error) => error);
  expect(answer.detail instanceof ConnectionDropped).toBe(first === "dropped");
  expect(statuses(charge)).toEqual(atOnce);
  clock.now += 5000;
  await refund(charge).catch(() => {});
  expect(standIn.calls.map((call) => call.status)).toEqual([first, resent]);
  expect(statuses(charge)).toEqual(later);
  const held = later.filter((status) => status !== "failed").length * 400;
  expect((await stripe.charges.retrieve(charge)).amount_refunded).toBe(held);
});

test("bad controls are refused, and reads can be failed or limited", async () => {
  const { standIn, stripe, pay, control } = setUp();
  expect((await control("faults", { paymentId: pay(), faults: ["gremlins"] })).status).toBe(400);
  expect((await control("faults", { paymentId: "pi_none", faults: [] })).status).toBe(404);
  expect((await control("webhooks", { mode: "loud" })).status).toBe(400);
  standIn.failNextReads(1, 500);
  standIn.ratePerSecond = 2;
  for (let call = 0; call < 3; call++) await stripe.charges.list().catch(() => {});
  expect(standIn.calls.map((call) => call.status)).toEqual([500, 200, 429]);
});

test("test mode allows 25 calls a second in all, whatever their endpoints", async () => {
  const { standIn, stripe } = setUp();
  standIn.ratePerSecond = 25;
  for (let call = 0; call < 26; call++) await (call % 2 ? stripe.charges : stripe.events).list().catch(() => {});
  expect(standIn.calls.map((call) => call.status)).toEqual([...Array(25).fill(200), 429]);
});

test("lists page newest first through backdated payments", async () => {
  const { clock, stripe, pay } = setUp();
  const [a, b, c, d] = [30, 10, 20, 20, 40].map((age) => pay({ created: clock.now - age * 1000 }));
  const created = { gt: Math.floor(clock.now / 1000) - 40 };
  const charges = await stripe.charges.list({ created, limit: 2 }).autoPagingToArray({ limit: 99 });
  expect(charges.map((it) => it.id)).toEqual([b, d, c, a]);
  const events = await stripe.events.list({ types: ["charge.succeeded"], limit: 2 }).autoPagingToArray({ limit: 99 });
  expect(events).toHaveLength(5);
});

test.each([
  ["normal", 0, ["refund.created", "charge.refunded"]],
  ["drop", 0, []],
  ["repeat", 0, ["refund.created", "charge.refunded", "refund.created", "charge.refunded"]],
  ["reorder", 0, ["charge.refunded", "refund.created"]],
  ["before_reply", 2, ["refund.created", "charge.refunded"]],
])("webhooks in mode %s carry signatures that the SDK accepts", async (mode, beforeReply, expected) => {
  const heard: string[] = [];
  const { standIn, pay, refund, control } = setUp({
    deliver: async (_url, { body, headers }) => {
      heard.push((await Stripe.webhooks.constructEventAsync(body, headers["stripe-signature"], "whsec_sample")).type);
      return { ok: true };
    },
  });
  const charge = pay();
  standIn.addWebhook({ key: KEY, url: "http://127.0.0.1/hook", secret: "whsec_sample" });
  await control("webhooks", { mode });
  await refund(charge);
  expect(heard).toHaveLength(beforeReply);
  await standIn.tick();
  expect(heard).toEqual(expected);
});

test("a failed delivery is retried three times", async () => {
  let attempts = 0;
  const { clock, standIn, pay } = setUp({ deliver: async () => ({ ok: ++attempts < 0 }) });
  standIn.addWebhook({ key: KEY, url: "http://127.0.0.1/hook", secret: "whsec_sample" });
  pay();
  for (let minute = 0; minute < 9; minute++, clock.now += 60_000) await standIn.tick();
  expect(attempts).toBe(4);
});

test("a restored journal keeps saved results, timed changes, faults and approvals", async () => {
  const lines: string[] = [];
  const before = setUp({ random: () => 0, journal: (entry) => lines.push(JSON.stringify(entry)) });
  const charge = before.pay();
  before.standIn.scriptFaults(charge, ["pending", "approval_required", "rate_limited"]);
  const { id } = await before.refund(charge);
  await expect(before.refund(charge, 100)).rejects.toMatchObject({ code: "approval_required" });

  const after = setUp({ random: () => 0, restore: lines.map((line): JournalEntry => JSON.parse(line)) });
  await expect(after.refund(charge)).rejects.toMatchObject({ statusCode: 429 });
  expect((await after.refund(charge)).id).toBe(id);
  after.clock.now += 5000;
  after.standIn.decideApproval(charge, true);
  expect(after.statuses(charge)).toEqual(["succeeded", "succeeded"]);
  expect(after.pay()).not.toBe(charge);
});
