/** A rule's two conditions: the payment's age, and the customer's earlier refunds. */
import { beforeEach, expect, it } from "vitest";
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { cancelRefund } from "../../src/features/refunds/operations/refunds.ts";
import { pause, unpause } from "../../src/features/review/operations/pause.ts";
import { getReview } from "../../src/features/review/operations/review.ts";
import { addLimit, saveRule } from "../../src/features/workspaces/operations/limits.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER, type World } from "../support/world.ts";

const JO = { email: "jo@sample.example" };
let world: World;
let orders: number;

beforeEach(async () => {
  world = await newWorld();
  orders = 0;
  await world.as(OWNER, addLimit, { amountMinor: 5_000_000, currency: "usd", period: "day" });
  await world.as(OWNER, saveRule, { currency: "usd", byRuleUpToMinor: 5000 });
});

/** Each has its own price, so that no two are related payments. */
const buy = (payer) => world.pay(5000 + orders++, payer);
const ask = async (payer) => world.request(await buy(payer), 4900);
const paidByRule = () => world.posts().length;

it.each([
  ["an address in any case", (index) => ({ email: index % 2 ? "JO@Sample.example" : JO.email })],
  ["a card", (index) => ({ email: `alias${index}@sample.example`, card: { name: "same" } })],
])("the third refund of payments that share %s goes to a person, without alarm", async (_name, payerOf) => {
  for (let index = 0; index < 2; index++) await ask(payerOf(index));
  const third = await ask(payerOf(2));
  await world.drain();
  expect([paidByRule(), third.status]).toEqual([2, "awaiting_approval"]);
  expect(await world.as(OWNER, getReview, { id: third.id })).toMatchObject({
    concerns: [],
    ruling: { because: "history" },
  });
});

it("exactly two of eight that race across one customer's payments are paid by rule", async () => {
  const payments = [];
  for (let count = 0; count < 8; count++) payments.push(await buy(JO));
  const answers = await Promise.all(payments.map((payment) => world.request(payment, 4900)));
  await world.pass(HOUR_MS);
  expect([answers.filter(({ status }) => status === "approved").length, paidByRule()]).toEqual([2, 2]);
});

it("refunds made elsewhere count, even those that appear between the approval and the send", async () => {
  const earlier = [await buy(JO), await buy(JO)];
  await world.as(OWNER, pause);
  const { id, status } = await ask(JO);
  for (const payment of earlier) world.stripe.refundOutside(payment, 100);
  await world.drain();
  await world.as(OWNER, unpause);
  await world.drain();
  expect([status, await world.status(id), paidByRule()]).toEqual(["approved", "awaiting_approval", 0]);
});

it("withdrawn requests, other customers and refunds of over 90 days ago do not count", async () => {
  for (const payer of [JO, JO, { email: "other@sample.example" }]) await ask(payer);
  await world.drain();
  world.now += 90 * DAY_MS + HOUR_MS;
  for (let count = 0; count < 2; count++) await world.as(AGENTS[0], cancelRefund, { id: (await ask(JO)).id });
  expect([(await ask(JO)).status, (await ask(JO)).status]).toEqual(["approved", "approved"]);
});

it("a payment of over 90 days ago goes to a person", async () => {
  const aged = async (days) => ask({ created: world.now - days * DAY_MS });
  expect((await aged(89)).status).toBe("approved");
  expect(await aged(91)).toMatchObject({ status: "awaiting_approval", rule: expect.stringContaining("older") });
});
