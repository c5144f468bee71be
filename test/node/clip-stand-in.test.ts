import { expect, test } from "vitest";
import { ClipStandIn, ConnectionDropped } from "../../src/sandbox/clip/stand-in.ts";

const LIVE = "key:secret";
const DAY = 86_400_000;

function setUp(payment = {}) {
  const clock = { now: Date.UTC(2026, 2, 2) };
  const entries = [];
  const clip = new ClipStandIn({ now: () => clock.now, journal: (entry) => entries.push(entry) });
  clip.addCredential(LIVE, "shop");
  clip.addCredential("test_1", "shop");
  const ids = clip.createPayment(LIVE, { amountMinor: 10_000, ...payment });
  async function call(path, body = undefined, extra = {}) {
    const headers = {
      Authorization: `Basic ${btoa(LIVE)}`,
      "User-Agent": "test",
      "Content-Type": "application/json",
      ...extra,
    };
    const init = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
    const response = await clip.fetch(`https://clip.example${path}`, init);
    return { http: response.status, ...(await response.json()) };
  }
  const reference = { type: "receipt", id: ids.receiptNo };
  const refund = (amount, headers = {}) => call("/refunds", { amount, reason: "Broken", reference }, headers);
  return { clip, clock, entries, call, refund, ...ids };
}

test("a key replays for one minute, then refunds again", async () => {
  const { refund, clock, call, transactionId } = setUp();
  const send = () => refund(19.99, { "idempotency-key": "a" });
  const first = await send();
  expect(first).toMatchObject({ id: transactionId, status: "approved", amount: 19.99 });
  expect(await send()).toEqual(first);
  clock.now += 60_000;
  await send();
  expect((await call(`/payments/${transactionId}`)).amount_refunded).toBe(39.98);
  expect((await refund(61)).error_code).toBe("AI1802");
});

test.each([
  [{ status: "pending" }, "AI1800"],
  [{ amountMinor: 99 }, "AI1801"],
  [{ created: Date.UTC(2025, 1, 1) }, "AI1803"],
  [{ installments: 3 }, "AI1806"],
])("a payment with %o is refused with %s", async (payment, code) => {
  expect((await setUp(payment).refund(1)).error_code).toBe(code);
});

test("faults apply one a call, and the journal restores the money", async () => {
  const { clip, call, refund, clock, entries, receiptNo } = setUp();
  await call("/_sandbox/faults", { paymentId: receiptNo, faults: ["request_lost", "reply_lost", "fails_later"] });
  await expect(refund(1)).rejects.toThrow(ConnectionDropped);
  await expect(refund(2)).rejects.toThrow(ConnectionDropped);
  const { id, status } = await refund(3);
  clock.now += 5000;
  expect([status, (await call(`/refunds/${id}`)).status]).toEqual(["approved", "declined"]);
  expect(clip.refundsOf(receiptNo).map(({ amountMinor }) => amountMinor)).toEqual([200, 300]);
  const restored = new ClipStandIn({ now: () => clock.now, restore: entries });
  expect(restored.refundsOf(receiptNo)).toEqual(clip.refundsOf(receiptNo));
});

test("modes are separate, and a User-Agent is required", async () => {
  const { call, refund, receiptNo } = setUp();
  const sandbox = { Authorization: "Bearer test_1" };
  expect((await refund(1, sandbox)).http).toBe(404);
  expect((await call(`/gateway/payments/receipt-no/${receiptNo}`, undefined, sandbox)).http).toBe(401);
  expect((await refund(1, { "User-Agent": "" })).http).toBe(403);
});

test("transactions come in pages, for at most a month", async () => {
  const { clip, call, clock } = setUp();
  clip.createPayment(LIVE, { amountMinor: 550, kind: "terminal", created: clock.now - DAY, status: "cancelled" });
  const range = "from=2026-03-01&to=2026-03-03&limit=1";
  const { meta } = await call(`/gateway/payments?${range}`);
  const { items } = await call(`/gateway/payments?${range}&pagination_token=${meta.pagination_token}`);
  expect(items).toMatchObject([{ amount: "5.50", status: "" }]);
  expect((await call(`/payments?${range}`)).pages.total_results).toBe(1);
  expect((await call("/gateway/payments?from=2026-02-01&to=2026-03-02")).http).toBe(400);
});

test("switches are checked, and change replies", async () => {
  const { call, refund } = setUp();
  expect((await call("/_sandbox/switches", { errorShape: "other" })).http).toBe(400);
  await call("/_sandbox/switches", { errorShape: "code_message" });
  expect((await refund(101)).code_message).toBe("AI1801");
});

test("the refunded total shows a refund whose reply was lost, once the lookups have caught up", async () => {
  const { call, refund, clock, transactionId } = setUp();
  const total = async () => (await call(`/payments/${transactionId}`)).amount_refunded;
  await call("/_sandbox/switches", { lookupLagMs: 5000 });
  await call("/_sandbox/faults", { paymentId: transactionId, faults: ["reply_lost"] });
  await expect(refund(25)).rejects.toThrow(ConnectionDropped);
  expect(await total()).toBe(0);
  clock.now += 5000;
  expect(await total()).toBe(25);
});
