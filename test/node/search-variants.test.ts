/** Names and pasted text as people type them. All the people are made-up samples. */
import { beforeAll, expect, it } from "vitest";
import { listPayments } from "../../src/features/payments/operations/payments.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { runTool, TOOLS } from "../../src/mcp/tools.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, World } from "../support/world.ts";

const PAYERS = {
  1001: { name: "Margaret Thompson", card: { last4: "4242" } },
  1002: { name: "Paul Thompson", card: { last4: "4242" } },
  1010: { name: "George Best", card: { last4: "1001" } },
  1011: { name: "George Gray", amount: 123_450 },
  1003: { name: "Jürgen Müller" },
  1004: { name: "BJOERN KRUEGER" },
  1005: { name: "山田太郎" },
  1006: { name: "やまだはなこ" },
  "B-2207": { name: "Jo Park", email: "jo@shop.example" },
  1008: { name: "Jo Park", email: "other@shop.example" },
  1009: { name: "佐藤 一郎" },
  1020: { name: "Иван Петров" },
};
let world: World;
const call = (name, input) =>
  world.as(AGENTS[0], (services, actor) =>
    runTool(
      TOOLS.find((tool) => tool.name === name),
      services,
      actor,
      input,
    ),
  );

beforeAll(async () => {
  world = await new World(new SqliteDatabase()).setUp();
  for (const [order_id, payer] of Object.entries(PAYERS))
    await world.request(await world.pay(10_000, { ...payer, metadata: { order_id } }), 100);
});

it.each([
  ["Margaret Thompson", ["1001"], "exactly"],
  ["Mrs. Margaret A. Thompson", ["1001"], "loosely"],
  ["M. Thompson", ["1001"], "loosely"],
  ["Mrs Thompson", ["1001", "1002"], "loosely"],
  ["Q. Thompson", [], "exactly"],
  ["Juergen Mueller", ["1003"], "exactly"],
  ["Jurgen Muller", ["1003"], "exactly"],
  ["Björn Krüger", ["1004"], "exactly"],
  ["山田 太郎", ["1005"], "exactly"],
  ["やまだ　はなこ", ["1006"], "exactly"],
  ["佐藤一郎", ["1009"], "exactly"],
  ["Jo Park <jo@shop.example>", ["B-2207"], "exactly"],
  ["mailto:JO@shop.example.", ["B-2207"], "exactly"],
  ["Jo Park <new@shop.example>", ["1008", "B-2207"], "loosely"],
  ["Jo Park, order #B-2207", ["B-2207"], "exactly"],
  ["1003 Jürgen Müller", ["1003"], "exactly"],
  ["Jo Park 1001", ["1001"], "loosely"],
  ["Margaret T.", ["1001"], "loosely"],
  ["Thompson, P.", ["1002"], "loosely"],
  ["George G.", ["1011"], "loosely"],
  ["Margaret Q.", [], "exactly"],
  ["Иван П.", ["1020"], "loosely"],
  ["Margaret Anne Thompson", ["1001"], "loosely"],
  ["Kind regards, Dr. Paul Thompson PhD", ["1002"], "loosely"],
  ["Best, Margaret", ["1001"], "loosely"],
  ["Thanks, George Best, Head of Sales", ["1010"], "loosely"],
  ["Paul Thompson Sent from my iPhone", ["1002"], "loosely"],
  ["1001", ["1001"], "exactly"],
  ["4242", ["1001", "1002"], "loosely"],
  ["order 4242", [], "exactly"],
  ["Visa ending in 4242", ["1001", "1002"], "exactly"],
  ["**** **** **** 1001", ["1010"], "exactly"],
  ["Paul 4242", ["1002"], "exactly"],
  ["Paul Thompson, card x4242", ["1002"], "exactly"],
])("%s finds %j %s", async (query, orders, how) => {
  for (const list of [listPayments, listRefunds]) {
    const { data, looseMatch } = await world.as(AGENTS[0], list, { query });
    expect([data.map(({ orderId }) => orderId).sort(), looseMatch ? "loosely" : "exactly"]).toEqual([orders, how]);
  }
});

it.each([
  ["$1,234.50", ["1011"], undefined],
  ["1234,50", ["1011"], undefined],
  ["George, 100 USD", ["1010"], undefined],
  ["Thompson P. $100.00", ["1002"], true],
  ["order 1003, $20", ["1003"], undefined],
  ["MX$1,234.50", [], undefined],
  ["$1.234", [], undefined],
])("the amount in %s finds %j", async (query, orders, isLoose) => {
  const { data, looseMatch } = await world.as(AGENTS[0], listPayments, { query });
  expect([data.map(({ orderId }) => orderId), looseMatch]).toEqual([orders, isLoose]);
});

it.each(["list_payments", "get_refund_status"])("%s tells the agent to confirm a loose match", async (name) => {
  expect((await call(name, { query: "M. Thompson" })).nextStep).toContain("confirm with the user");
  expect((await call(name, { query: "Margaret Thompson" })).nextStep).not.toContain("confirm with the user");
});

it("a very common name is still found with its amount", async () => {
  for (let count = 0; count < 105; count++) await world.pay(count === 3 ? 777 : 500, { name: "Ann Lee" });
  await world.pay(777, { name: "Bob Lee" });
  const { data } = await world.as(AGENTS[0], listPayments, { query: "Ann Lee", amountMinor: 777 });
  expect(data).toMatchObject([{ customer: { name: "Ann Lee" }, amountMinor: 777 }]);
});

it("a refund made in the Dashboard is a record of its own, which its id and its customer find", async () => {
  const payment = await world.pay(10_000, { name: "Dana Outside" });
  const made = world.stripe.refundOutside(payment, 3000);
  await world.drain();
  const record = { amountMinor: 3000, status: "succeeded", providerRefundId: made.id };
  expect((await world.as(AGENTS[0], getPayment, { paymentId: payment })).outsideRefunds).toMatchObject([record]);
  for (const query of ["Dana Outside", made.id]) {
    expect((await call("list_payments", { query })).data).toMatchObject([{ outsideRefunds: [record] }]);
    const status = await call("get_refund_status", { query });
    expect(status.outsideRefunds).toMatchObject([record]);
    expect(status.nextStep).not.toContain("No refund matches");
  }
  world.stripe.setRefundStatus(made.id, "failed");
  await world.drain();
  expect(await world.sql("select state, failed_at from outside_refunds")).toEqual([
    { state: "failed", failed_at: world.now },
  ]);
});

it("our own refund is no outside one, and its provider's id finds it in both lists", async () => {
  const { id, payment } = await world.approved();
  await world.drain();
  const { providerRefundId: query, settledAt } = await world.refund(id);
  expect(settledAt).toBe(new Date(world.now).toISOString());
  expect(await world.as(AGENTS[0], listRefunds, { query })).toMatchObject({
    data: [{ id }],
    outsideRefunds: undefined,
  });
  expect((await world.as(AGENTS[0], listPayments, { query })).data).toMatchObject([{ providerPaymentId: payment }]);
});
