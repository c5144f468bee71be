import { describe, expect, test } from "vitest";
import { DAY_MS, HOUR_MS } from "../../src/core/time/calendar.ts";
import { Settings } from "../../src/platform/settings.ts";
import { ProviderProblem } from "../../src/providers/provider.ts";
import { openAccount } from "../../src/providers/stripe/adapter.ts";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";

const KEY = "rk_test_sample";
const CONNECTION = { mode: "test", accountId: "acct_1", platformAccountId: null, orderIdKey: "order_id" };
const EMAIL = "sample@example.com";

function setUp(payment = {}, permissions = {}) {
  const clock = { now: Date.UTC(2027, 2, 10) };
  const now = () => clock.now;
  const standIn = new StripeStandIn({ now });
  standIn.addKey(KEY, "acct_1", permissions);
  const open = (fetch) => openAccount(CONNECTION, KEY, { settings: new Settings({}), fetch, now });
  const provider = open(standIn.fetch);
  const ids = standIn.createPayment(KEY, { amount: 12_000, currency: "usd", ...payment });
  const read = () => provider.readPayment(ids.paymentIntentId);
  const send = (amountMinor, sending = {}, id = "rf_1") =>
    provider.send({ id, amountMinor, submitted: {}, transferTerms: null, sending }, ids);
  async function refunded() {
    const { refundedMinor, refunds, releaseUnclear = false } = await read();
    return [refundedMinor, refunds.map(({ amountMinor }) => amountMinor), releaseUnclear];
  }
  return { clock, standIn, open, provider, id: ids.chargeId, read, send, refunded };
}

function captured(releaseStyle, { amount = 9000, ...permissions } = {}) {
  const made = setUp({ captured: 0, releaseStyle }, permissions);
  made.clock.now += DAY_MS;
  made.standIn.capture(made.id, amount);
  return made;
}

describe.each(["listed", "unlisted", "none"])("12000 held, with the release %s", (style) => {
  test("the release is no refund, a real one of the same size is, and time changes neither", async () => {
    const { clock, standIn, id, read, refunded } = captured(style);
    expect((await read()).capturedMinor).toBe(9000);
    expect(await refunded()).toEqual([0, [], false]);
    clock.now += HOUR_MS;
    standIn.refundOutside(id, 3000);
    expect(await refunded()).toEqual([3000, [3000], false]);
    clock.now += 400 * DAY_MS;
    expect(await refunded()).toEqual([3000, [3000], false]);
  });

  test("our own refund in the second of the capture is never the release", async () => {
    const { send, read, refunded } = captured(style);
    await send(3000);
    expect(await refunded()).toEqual([3000, [3000], false]);
    expect((await read()).refunds[0].refundId).toBe("rf_1");
  });

  test("a release larger than the capture is certain with any key", async () => {
    expect(await captured(style, { amount: 2000, lacks: ["Balance"] }).refunded()).toEqual([0, [], false]);
  });

  test.each(["requested", "expired"])("a hold that ended (%s) is no longer said to be open", async (why) => {
    const { standIn, provider, id, read } = setUp({ captured: 0, releaseStyle: style });
    expect((await read()).obstacle).toBe("not_captured");
    standIn.cancelHold(id, why);
    expect(await read()).toMatchObject({ obstacle: "hold_released", capturedMinor: 0 });
    expect(await provider.readPayment(id)).toEqual(await read());
  });
});

test.each([
  ["listed", [3000, [3000], true]],
  ["unlisted", [3000, [], true]],
  ["none", [0, [], false]],
])("a key that cannot read the balance counts what may be a release (%s)", async (style, expected) => {
  expect(await captured(style, { lacks: ["Balance"] }).refunded()).toEqual(expected);
});

test("a real refund seconds after the capture stays counted", async () => {
  const { clock, standIn, id, refunded } = captured("none");
  clock.now += 5000;
  standIn.refundOutside(id, 3000);
  expect(await refunded()).toEqual([3000, [3000], true]);
});

test("a refund that is not listed yet is not taken for a release", async () => {
  const { clock, standIn, id, refunded } = captured("none");
  clock.now += HOUR_MS;
  standIn.lags.refundList = 8000;
  standIn.refundOutside(id, 3000);
  expect(await refunded()).toEqual([3000, [], true]);
});

test("a refund made after any hold would have ended is real with any key", async () => {
  const { clock, standIn, id, refunded } = captured("none", { lacks: ["Balance"] });
  clock.now += 31 * DAY_MS;
  standIn.refundOutside(id, 3000);
  expect(await refunded()).toEqual([3000, [3000], false]);
});

test("a failed read of the capture gives no verdict", async () => {
  const { standIn, open, id } = captured("listed");
  const provider = open((url, init) => {
    if (url.includes("balance_transaction")) standIn.failNextReads(1, 500);
    return standIn.fetch(url, init);
  });
  await expect(provider.readPayment(id)).rejects.toBeInstanceOf(ProviderProblem);
});

test.each([
  ["canceled", "payment_canceled", undefined],
  ["requires_payment_method", "never_paid", undefined],
  ["succeeded", "never_paid", true],
])("a PaymentIntent that is %s and shows no charge", async (status, obstacle, isIncomplete) => {
  const provider = setUp().open(async () => Response.json({ id: "pi_1", object: "payment_intent", status }));
  expect(await provider.readPayment("pi_1")).toMatchObject({ obstacle, isIncomplete });
});

test.each([
  ["stripe_account", 0, "marketplace_share", "created"],
  ["oxxo", 0, "cash_voucher", "refused"],
  ["interac_present", 0, "in_person_only", "refused"],
  ["boleto", 0, "cash_voucher", "refused"],
  ["us_bank_account", 0, null, "refused"],
  ["sepa_debit", 0, null, "created"],
  ["bancontact", 730, null, "created"],
  ["card", 400, null, "created"],
  ...["ideal", "klarna", "customer_balance"].flatMap((method) => [
    [method, 180, null, "created"],
    [method, 181, null, "refused"],
  ]),
])("%s after %i days has the obstacle %s", async (method, days, obstacle, outcome) => {
  const { clock, read, send } = setUp({ method, email: EMAIL });
  clock.now += days * DAY_MS;
  const snapshot = await read();
  expect(snapshot.obstacle).toBe(obstacle);
  expect((await send(100, snapshot)).outcome).toBe(outcome);
});

describe.each(["customer_balance", "konbini", "promptpay"])("%s needs an address", (method) => {
  test("which is read from the payment and sent", async () => {
    const { read, send } = setUp({ method, email: EMAIL });
    expect((await read()).instructionsEmail).toBe(EMAIL);
    expect((await send(100)).outcome).toBe("refused");
    expect((await send(100, { instructionsEmail: EMAIL }, "rf_2")).refund.status).toBe("requires_action");
  });

  test("which a saved Customer may supply", async () => {
    const { read, send } = setUp({ method, customer: { email: EMAIL } });
    expect(await read()).toMatchObject({ obstacle: null, instructionsEmail: undefined });
    expect((await send(100)).outcome).toBe("created");
    expect((await setUp({ method }).read()).obstacle).toBe("no_email");
  });
});

test.each([
  ["refundList", [6000, [], false]],
  ["amountRefunded", [0, [6000], false]],
])("a lagging %s is reported as it stands", async (place, early) => {
  const { clock, standIn, send, refunded } = setUp();
  standIn.lags[place] = 8000;
  await send(6000);
  clock.now += 7999;
  expect(await refunded()).toEqual(early);
  clock.now += 1;
  expect(await refunded()).toEqual([6000, [6000], false]);
});

test("a dispute that is not listed yet makes the reading incomplete", async () => {
  const { clock, standIn, id, read } = setUp();
  standIn.lags.disputeList = 8000;
  standIn.dispute(id, { refundable: true });
  expect(await read()).toMatchObject({ disputed: true, obstacle: "disputed", isIncomplete: true });
  clock.now += 8000;
  expect(await read()).toMatchObject({ disputed: true, obstacle: null, isIncomplete: undefined });
});
