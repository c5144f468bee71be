/** What staff know and write stays with staff, over every transport that an agent has. */
import { decodeJwt } from "jose";
import { beforeEach, expect, it } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../src/core/time/calendar.ts";
import { addChannel } from "../../src/features/notifications/operations/channels.ts";
import { listRefunds } from "../../src/features/refunds/operations/lists.ts";
import { getPayment } from "../../src/features/refunds/operations/payment-refunds.ts";
import { getReceipt } from "../../src/features/refunds/operations/receipts.ts";
import { cancelRefund, getRefund } from "../../src/features/refunds/operations/refunds.ts";
import { rejectRefund, resolveRefund } from "../../src/features/review/operations/review.ts";
import { runTool, TOOLS } from "../../src/mcp/tools.ts";
import { refusalFor } from "../../src/platform/operations/failures.ts";
import { newWorld } from "../support/workerd.ts";
import { AGENTS, OWNER, RECEIVER, STRIPE_KEY, type World } from "../support/world.ts";

let world: World;
beforeEach(async () => {
  world = await newWorld();
  world.vars.RECEIPT_SECRET = "a secret for receipts, of 32 characters or more";
  await world.as(OWNER, addChannel, { kind: "webhook", name: "Shop", url: RECEIVER, secretName: "NOTICE_WEBHOOK" });
});

const statusTool = (services, actor, input) =>
  runTool(
    TOOLS.find(({ name }) => name === "get_refund_status"),
    services,
    actor,
    input,
  );

async function allThatIsToldTo(who, id) {
  const refund = await world.as(who, getRefund, { id });
  return JSON.stringify([
    refund,
    await world.as(who, listRefunds),
    await world.as(who, getPayment, { paymentId: refund.paymentId }),
    await world.as(who, statusTool, { refundId: id }),
    decodeJwt((await world.as(who, getReceipt, { id })).receipt),
  ]);
}

async function onClip(fault) {
  const payment = await world.payWithClip();
  world.clip.scriptFaults(payment, [fault]);
  const { id } = await world.request(payment, 2500);
  await world.approve(id);
  return id;
}

function useAnotherAccountsKey() {
  world.stripe.addKey("sk_test_other", "acct_other");
  world.vars.PROVIDER_STRIPE = "sk_test_other";
}

it.each([
  [
    "what an admin checked",
    "Called them, seems a fraud",
    async (note) => {
      const id = await onClip("request_lost");
      await world.pass(2 * HOUR_MS);
      await world.as(OWNER, resolveRefund, { id, outcome: "not_refunded", note });
      return id;
    },
  ],
  [
    "a reviewer's note",
    "Third time this month",
    async (note) => {
      const { id } = await world.request(await world.pay(), 2500);
      await world.as(OWNER, rejectRefund, { id, note, message: "Outside the return window" });
      expect((await world.as(AGENTS[0], getRefund, { id })).decisionNote).toBe("Outside the return window");
      return id;
    },
  ],
  ["who approved", OWNER, async () => (await world.approved()).id],
  ["who canceled", OWNER, async () => (await world.as(OWNER, cancelRefund, { id: (await world.approved()).id })).id],
  [
    "a secret's name and an account's id",
    "PROVIDER_STRIPE is a key of acct_other",
    async () => {
      const { id } = await world.approved();
      useAnotherAccountsKey();
      return id;
    },
  ],
  [
    "the merchant's sales",
    "sales do not cover",
    () => {
      const network = world.network.bind(world);
      world.network = (url, init) =>
        url.endsWith("/refunds") && url.startsWith(world.vars.CLIP_API_URL)
          ? Response.json({ error_code: "AI1400" }, { status: 409 })
          : network(url, init);
      return onClip("request_lost");
    },
  ],
])("%s reaches staff, and no agent or webhook", async (_name, text, happen) => {
  const id = await happen(text);
  await world.pass(MINUTE_MS);
  expect(await allThatIsToldTo(OWNER, id)).toContain(text);
  expect(world.received).not.toEqual([]);
  const told = (await allThatIsToldTo(AGENTS[0], id)) + JSON.stringify(world.received.map(({ body }) => body));
  expect(told).not.toContain(text);
  expect(told).not.toMatch(/owner@|PROVIDER_|acct_|clip_world|AI1400/);
});

it("an agent can tell one person from another, by an id that the address alone does not give", async () => {
  const approverOf = async ({ id }) =>
    (await world.as(AGENTS[0], getRefund, { id })).events.find(({ type }) => type === "approved").actor;
  const [first, second] = [await world.approved(), await world.approved()];
  const id = await approverOf(first);
  expect([id, await approverOf(second)]).toEqual([expect.stringMatching(/^usr_\w{16}$/), id]);
  await world.sql("update workspaces set salt = 'another'");
  expect(await approverOf(first)).not.toBe(id);
});

it("a refusal names a connection's fault only to staff", async () => {
  await world.coverWholeAccounts();
  const { paymentIntentId } = world.stripe.createPayment(STRIPE_KEY, { amount: 100, currency: "usd" });
  useAnotherAccountsKey();
  const error = await world.request(paymentIntentId, 100).catch((thrown) => thrown);
  expect(refusalFor(world.services, error, "staff").detail).toContain("acct_other");
  expect(refusalFor(world.services, error, "agent")).toEqual({
    code: "provider_unavailable",
    detail: "The payment provider cannot be used just now. The connection's owner must fix this.",
  });
});

it("a search advises no refund of a payment that has nothing left", async () => {
  const payment = await world.pay();
  world.stripe.refundOutside(payment, 10_000);
  await world.drain();
  const search = (services, actor, input) => runTool(TOOLS[0], services, actor, input);
  const { nextStep } = await world.as(AGENTS[0], search, { query: payment });
  expect(nextStep).toContain("already refunded");
  expect(nextStep).not.toContain("request_refund");
});
