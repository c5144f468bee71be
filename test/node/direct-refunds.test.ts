/** What an agent is told when the merchant refunds directly in Stripe or Clip. The customers are samples. */
import { beforeEach, expect, it } from "vitest";
import { runTool, TOOLS } from "../../src/mcp/tools.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, World } from "../support/world.ts";

const EMAIL = "dana@sample.example";
let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

const statusTool = TOOLS.find(({ name }) => name === "get_refund_status");
const statusFor = (email) =>
  world.as(AGENTS[0], (services, actor) => runTool(statusTool, services, { ...actor, customer: [email] }, {}));

it("a customer who names nothing hears of their own direct refund, however many payments came after it", async () => {
  const made = world.stripe.refundOutside(await world.pay(10_000, { email: EMAIL }), 3000);
  await world.drain();
  for (let count = 0; count < 21; count++) {
    world.now += 1000;
    await world.pay(500, { email: EMAIL });
  }
  const status = await statusFor(EMAIL);
  expect(status.outsideRefunds).toMatchObject([{ amountMinor: 3000, providerRefundId: made.id }]);
  expect(status.nextStep).toContain("The merchant refunded outsideRefunds directly");
  expect((await statusFor("other@sample.example")).outsideRefunds).toBeUndefined();
});

async function afterUnseenRefund(provider, payment, directMinor) {
  world.stripe.webhookMode = "drop";
  const { id } = await world.request(payment, 5000);
  const direct = provider.refundOutside(payment, directMinor);
  await world.approve(id);
  await world.drain();
  expect(await world.status(id)).toBe("failed");
  return { id, direct, nextStep: (await world.refund(id)).nextStep };
}

it.each([
  [10_000, "refunded $100.00 of the payment directly. Tell the user. Nothing is left"],
  [8000, "refunded $80.00 of the payment directly. Tell the user, with the failureReason"],
])("a request that a direct refund of %i overtook says so", async (directMinor, words) => {
  const { nextStep } = await afterUnseenRefund(world.stripe, await world.pay(10_000), directMinor);
  expect(nextStep).toContain(words);
  expect(nextStep).not.toContain("was not refunded");
});

it("says so too where Clip gives only a total", async () => {
  const { nextStep } = await afterUnseenRefund(world.clip, await world.payWithClip(10_000), 10_000);
  expect(nextStep).toContain("refunded MX$100.00 of the payment directly");
});

it("stops saying so once the direct refund has failed", async () => {
  const { id, direct } = await afterUnseenRefund(world.stripe, await world.pay(10_000), 10_000);
  world.stripe.webhookMode = "normal";
  world.stripe.setRefundStatus(direct.id, "failed");
  await world.drain();
  expect((await world.refund(id)).nextStep).toContain("The customer was not refunded");
});
