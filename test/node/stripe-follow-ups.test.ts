import Stripe from "stripe";
import { describe, expect, test } from "vitest";
import { openAccount } from "../../src/providers/stripe/adapter.ts";
import { StripeStandIn } from "../../src/sandbox/stripe/stand-in.ts";

const KEY = "rk_test_sample";
const NOW = Date.UTC(2026, 10, 1);
const DAY = 86_400;
const inDays = (days) => NOW / 1000 + days * DAY;

function setUp({ subscription = {}, permissions = {}, unconfirmed = {} } = {}) {
  const clock = { now: NOW };
  const standIn = new StripeStandIn({ now: () => clock.now });
  standIn.addKey(KEY, "acct_1", permissions);
  Object.assign(standIn.unconfirmed, unconfirmed);
  const connection = { accountId: "acct_1", platformAccountId: null, mode: "test", missingPermissions: [] };
  const outside = { settings: { optional: () => null }, fetch: standIn.fetch, now: () => clock.now };
  const provider = openAccount(connection, KEY, outside);
  const paid = standIn.createPayment(KEY, { amount: 2000, currency: "usd", subscription });
  const refund = standIn.refundOutside(paid.chargeId, 2000);
  const note = { invoiceId: paid.invoiceId, providerRefundId: refund.id, amountMinor: 2000, refundId: "rf_1" };
  return {
    ...paid,
    clock,
    standIn,
    provider,
    refund,
    api: new Stripe(KEY, { httpClient: Stripe.createFetchHttpClient(standIn.fetch) }).v1,
    read: () => provider.readSubscription(paid.subscriptionId),
    cancel: (when, key = "key") => provider.cancelSubscription(paid.subscriptionId, when, key),
    issue: (change = {}) => provider.issueCreditNote({ ...note, emailsCustomer: false, ...change }),
    find: () => provider.findCreditNote(paid.invoiceId, refund.id),
    notes: () => standIn.followUps.creditNotesOf(paid.invoiceId),
    moved: () => standIn.followUps.moneyMoved().map(({ kind }) => kind),
  };
}

describe("subscriptions", () => {
  test.each([
    ["an active one", {}, "active", 30, null],
    ["mixed intervals", { periodEnds: [inDays(300), inDays(7)] }, "active", 7, null],
    ["one canceled in the portal, without the flag", { cancelAt: inDays(30) }, "active", null, 30],
    ["one that ends after its next renewal", { cancelAt: inDays(90) }, "active", 30, 90],
    ["a paused one", { status: "paused" }, "paused", null, null],
    ["one that never began", { status: "incomplete_expired" }, "canceled", null, null],
  ])("reads %s", async (_name, subscription, status, renews, ends) => {
    const at = (days) => days && inDays(days) * 1000;
    const { read, customerId } = setUp({ subscription });
    expect(await read()).toMatchObject({ status, customerId, renewsAt: at(renews), endsAt: at(ends) });
  });

  test("an unknown one is null, and a missing permission is not taken for that", async () => {
    expect(await setUp().provider.readSubscription("sub_other")).toBeNull();
    await expect(setUp({ permissions: { lacks: ["Subscriptions"] } }).read()).rejects.toThrow(/permission/);
  });

  test("canceling now moves no money, and a second attempt is settled only by a read", async () => {
    const { cancel, read, moved } = setUp();
    expect([await cancel("now"), await cancel("now")]).toEqual([{ outcome: "done" }, { outcome: "unknown" }]);
    expect(await read()).toMatchObject({ status: "canceled", renewsAt: null, endsAt: NOW });
    expect(await cancel("at_period_end")).toEqual({ outcome: "refused", code: "not_accepted" });
    expect(moved()).toEqual([]);
  });

  test("canceling at the period's end prorates no longer item, and ends it then", async () => {
    const { cancel, read, moved, clock } = setUp({ subscription: { periodEnds: [inDays(7), inDays(300)] } });
    expect(await cancel("at_period_end")).toEqual({ outcome: "done" });
    expect(await read()).toMatchObject({ status: "active", renewsAt: null, endsAt: inDays(7) * 1000 });
    clock.now = inDays(8) * 1000;
    expect(await read()).toMatchObject({ status: "canceled", endsAt: inDays(7) * 1000 });
    expect(moved()).toEqual([]);
  });

  test.each([
    [true, "done"],
    [false, "refused"],
  ])("a schedule is reported, whether or not Stripe would delete (%s)", async (deletes, outcome) => {
    const unconfirmed = { deletesScheduledSubscription: deletes };
    const { cancel, read } = setUp({ subscription: { hasSchedule: true }, unconfirmed });
    expect((await read()).isManagedBySchedule).toBe(true);
    expect((await cancel("at_period_end")).outcome).toBe("refused");
    expect((await cancel("now")).outcome).toBe(outcome);
  });

  test.each([true, false])("canceling may stop the collection of other invoices (%s)", async (stops) => {
    const { api, cancel, customerId, moved } = setUp({ unconfirmed: { cancelingStopsAllInvoices: stops } });
    const other = await api.invoices.finalizeInvoice((await api.invoices.create({ customer: customerId })).id);
    await cancel("now");
    expect(await api.invoices.retrieve(other.id)).toMatchObject({ status: "open", auto_advance: !stops });
    expect(moved()).toEqual([]);
  });
});

describe("credit notes", () => {
  test.each([true, false])("links the refund, and e-mails only if asked (%s)", async (emailsCustomer) => {
    const { issue, find, notes, moved, standIn, chargeId } = setUp();
    expect(await find()).toBeNull();
    const { creditNote } = await issue({ emailsCustomer });
    expect(creditNote.number).toMatch(/-0001-CN-01$/);
    expect(await find()).toEqual(creditNote);
    expect(notes()).toMatchObject([{ amount: 2000, isEmailed: emailsCustomer, metadata: { refundgate_id: "rf_1" } }]);
    expect([moved(), standIn.refundsOf(chargeId).length]).toEqual([[], 1]);
  });

  test("finds a note past the first page, and not another refund's", async () => {
    const { standIn, provider } = setUp();
    const { chargeId, invoiceId } = standIn.createPayment(KEY, { amount: 2000, currency: "usd", invoice: {} });
    const [linked, other] = [100, 100].map((amount) => standIn.refundOutside(chargeId, amount).id);
    standIn.signals.issueCreditNote(invoiceId, { refundId: linked });
    for (let count = 0; count < 100; count++) standIn.signals.issueCreditNote(invoiceId, { outOfBand: 1 });
    expect(await provider.findCreditNote(invoiceId, linked)).not.toBeNull();
    expect(await provider.findCreditNote(invoiceId, other)).toBeNull();
    for (let count = 0; count < 900; count++) standIn.signals.issueCreditNote(invoiceId, { outOfBand: 1 });
    await expect(provider.findCreditNote(invoiceId, linked)).rejects.toThrow();
  });

  test("is refused if the linked refund counts against what can be credited", async () => {
    const { issue, notes } = setUp({ unconfirmed: { linkedRefundIsCreditable: false } });
    expect([await issue(), notes()]).toEqual([{ outcome: "refused", code: "not_accepted" }, []]);
  });

  test.each([
    [true, "done"],
    [false, "refused"],
  ])("a pending refund, and a second link under a forgotten key, may be accepted (%s)", async (accepts, outcome) => {
    const pending = setUp({ unconfirmed: { linksPendingRefund: accepts } });
    pending.standIn.setRefundStatus(pending.refund.id, "pending");
    expect((await pending.issue()).outcome).toBe(outcome);

    const { issue, clock } = setUp({ unconfirmed: { linksRefundTwice: accepts } });
    await issue({ amountMinor: 500 });
    clock.now = inDays(2) * 1000;
    expect((await issue({ amountMinor: 500 })).outcome).toBe(outcome);
  });

  test.each([true, false])("a void note is not found (%s)", async (voids) => {
    const { issue, find, standIn, refund } = setUp({ unconfirmed: { failedRefundVoidsCreditNote: voids } });
    await issue();
    standIn.setRefundStatus(refund.id, "failed");
    expect((await find()) === null).toBe(voids);
  });
});

describe.each(["now", "at_period_end", "credit note"])("one attempt: %s", (kind) => {
  const attempt = (it) => (kind === "credit note" ? it.issue() : it.cancel(kind));

  test.each([
    ["reply_lost", "unknown", 1],
    ["request_lost", "unknown", 0],
    ["error_500_after_commit", "unknown", 1],
    ["error_500_before_commit", "unknown", 0],
    ["false_success_500", "unknown", 1],
    ["not_json", "unknown", 1],
    ["key_in_use", "unknown", 1],
    ["rate_limited", "notRun", 0],
    ["lock_timeout", "notRun", 0],
    ["unauthorized", "notRun", 0],
    ["refused_unsaved", "refused", 0],
  ])("%s is %s", async (fault, outcome, effects) => {
    const it = setUp();
    const countEffects = () =>
      it.notes().length + (it.standIn.followUps.subscription(it.subscriptionId).cancellations ?? 0);
    for (const id of [it.subscriptionId, it.invoiceId]) it.standIn.scriptFollowUpFaults(id, [fault]);
    expect([(await attempt(it)).outcome, it.standIn.counts.total, countEffects()]).toEqual([outcome, 1, effects]);
    await attempt(it);
    expect(countEffects()).toBeLessThanOrEqual(1);
  });

  test("a key that may only read is refused", async () => {
    const it = setUp({ permissions: { readOnly: ["Subscriptions", "Credit Notes"] } });
    expect(await attempt(it)).toEqual({ outcome: "refused", code: "not_permitted" });
  });
});

test("the stand-in records the money that other parameters would move", async () => {
  const { api, standIn, subscriptionId, moved } = setUp({ subscription: { periodEnds: [inDays(7), inDays(300)] } });
  const { invoiceId: invoice } = standIn.createPayment(KEY, { amount: 900, currency: "usd", invoice: {} });
  await api.subscriptions.update(subscriptionId, { cancel_at_period_end: true });
  await api.subscriptions.cancel(subscriptionId, { prorate: true, invoice_now: true });
  await api.creditNotes.create({ invoice, amount: 6, refund_amount: 1, credit_amount: 2, out_of_band_amount: 3 });
  expect(moved()).toEqual(["proration", "proration", "final_invoice", "refund", "credit", "out_of_band"]);
});
