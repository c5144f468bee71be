/** What an agent is told when the merchant refunds directly in Stripe or Clip. The customers are samples. */
import { beforeEach, expect, it } from "vitest";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { runTool, TOOLS } from "../../src/mcp/tools.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { AGENTS, World } from "../support/world.ts";

const EMAIL = "dana@sample.example";
let world: World;
beforeEach(async () => {
  world = await new World(new SqliteDatabase()).setUp();
});

const statusTool = TOOLS.find(({ name }) => name === "get_refund_status");
const statusFor = (email, input = {}) =>
  world.as(AGENTS[0], (services, actor) => runTool(statusTool, services, { ...actor, customer: [email] }, input));

it("a search finds a direct refund for its own customer only, however many payments came after it", async () => {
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

  const query = { query: EMAIL };
  for (const found of [await statusFor(EMAIL, query), await world.as(AGENTS[0], listRefunds, query)])
    expect(found).toMatchObject({ outsideRefunds: [{ providerRefundId: made.id }], moreOutsideRefunds: undefined });
  expect((await statusFor("other@sample.example", query)).outsideRefunds).toBeUndefined();
});

it("says when more than 20 payments have direct refunds, and finds the older ones by their time", async () => {
  const refundOne = async () => {
    world.now += 1000;
    const made = world.stripe.refundOutside(await world.pay(500, { email: EMAIL }), 100);
    await world.drain();
    return made;
  };
  const oldest = await refundOne();
  const to = new Date(world.now + 500).toISOString();
  for (let count = 1; count < 20; count++) await refundOne();
  expect(await statusFor(EMAIL)).toMatchObject({ outsideRefunds: { length: 20 }, moreOutsideRefunds: undefined });

  await refundOne();
  const status = await statusFor(EMAIL);
  expect(status).toMatchObject({ outsideRefunds: { length: 20 }, moreOutsideRefunds: true });
  expect(status.nextStep).toContain("Older payments have more outsideRefunds");
  expect((await statusFor("other@sample.example", { query: EMAIL })).moreOutsideRefunds).toBeUndefined();
  expect(await world.as(AGENTS[0], listRefunds, { query: EMAIL, to })).toMatchObject({
    outsideRefunds: [{ providerRefundId: oldest.id }],
    moreOutsideRefunds: undefined,
  });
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
