/** One customer of a chat agent cannot use up what the others need. */
import { beforeEach, expect, it } from "vitest";
import { DAY_MS } from "../../src/core/time/calendar.ts";
import { listPayments } from "../../src/features/payments/operations/payments.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { cancelRefund, requestRefund } from "../../src/features/refunds/operations/refunds.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, STRIPE_KEY, type World } from "../support/world.ts";

const KIM = "kim@sample.example";
const LEE = "lee@sample.example";

let world: World;
let serial = 0;
const call = (customer, operation, input) =>
  world.as(AGENTS[0], (services, actor) => operation(services, { ...actor, customer: [customer] }, input));
const codeOf = (answer) =>
  answer.then(
    () => "ok",
    (error) => error.refusal?.code ?? error.message,
  );
const read = (customer, paymentId) => codeOf(call(customer, getPayment, { paymentId }));
const request = (customer, paymentId) =>
  call(customer, requestRefund, { paymentId, requestKey: `key-${++serial}`, amountMinor: serial });
const unseen = (email) =>
  world.stripe.createPayment(STRIPE_KEY, { amount: 10_000, currency: "usd", email }).paymentIntentId;
const paymentsOf = (email, count) => Promise.all(Array.from({ length: count }, () => world.pay(100_000, { email })));

beforeEach(async () => {
  world = await newWorld();
  await world.coverWholeAccounts();
});

it("holds a customer to 20 open requests, even when the last ones race, and serves the next customer", async () => {
  await world.sql("update workspaces set max_open_requests = 22");
  const payments = await paymentsOf(KIM, 4);
  for (let count = 0; count < 19; count++) await request(KIM, payments[0]);
  const raced = await Promise.all(payments.map((payment) => codeOf(request(KIM, payment))));
  expect(raced.sort()).toEqual(["ok", ...Array(3).fill("too_many_open_requests")]);
  expect(await codeOf(request(LEE, unseen(LEE)))).toBe("ok");
});

it("holds a customer who cancels and asks again to 100 requests in 24 hours", async () => {
  const payments = await paymentsOf(KIM, 3);
  for (let count = 0; count < 100; count++) {
    const { id } = await request(KIM, payments[count % 3]);
    await call(KIM, cancelRefund, { id });
  }
  expect(await codeOf(request(KIM, payments[0]))).toBe("too_many_requests_today");
  expect(await codeOf(request(LEE, unseen(LEE)))).toBe("ok");
  world.now += DAY_MS;
  expect(await codeOf(request(KIM, payments[0]))).toBe("ok");
}, 60_000);

it.each(["unknown", "another's"])("stops a customer after five %s ids, says so, and serves the next", async (kind) => {
  const ids = kind === "unknown" ? [..."abcdef"].map((letter) => `pi_wrong${letter}`) : await paymentsOf(LEE, 6);
  const codes = [];
  for (const id of ids) codes.push(await read(KIM, id));
  expect(codes).toEqual([...Array(5).fill("payment_not_found"), "rate_limited"]);
  const own = unseen(KIM);
  expect(await codeOf(request(KIM, own))).toBe("rate_limited");
  expect(await codeOf(call(KIM, listPayments, { query: own }))).toBe("rate_limited");
  expect(await read(LEE, unseen(LEE))).toBe("ok");
  world.now += DAY_MS;
  expect(await read(KIM, own)).toBe("ok");
});

it("reports an outage as an outage, whoever's payment the id names", async () => {
  for (const id of [unseen(KIM), "pi_wrong", await world.pay(100, { email: LEE })]) {
    world.stripe.failNextReads(1, 429);
    expect(await codeOf(call(KIM, listPayments, { query: id }))).toBe("provider_unavailable");
  }
});
