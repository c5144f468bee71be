import pMap from "p-map";
import { expect, it, onTestFinished, vi } from "vitest";
import { Gateway, useGateway } from "../support/gateway.ts";

const gateway = useGateway();

const script = (paymentId, faults) =>
  fetch(`${gateway.sandbox.stripeUrl}/_sandbox/faults`, {
    method: "POST",
    body: JSON.stringify({ paymentId, faults }),
  });

it("settles every public fault by itself, with one refund each", async () => {
  const endings = {
    reply_lost: "succeeded",
    request_lost: "succeeded",
    error_500_after_commit: "succeeded",
    rate_limited: "succeeded",
    pending: "succeeded",
    fails_later: "failed",
  };
  await pMap(Object.entries(endings), async ([fault, ending]) => {
    const { payment, refund } = await gateway.waiting();
    expect((await script(payment.providerPaymentId, [fault])).status).toBe(200);
    await gateway.approve(refund.id);
    await gateway.until(refund.id, ending);
    expect(gateway.paidOut(payment), fault).toEqual([2500]);
  });
});

it("records a refund whose webhook comes before Stripe's own reply", async () => {
  const { payment, refund } = await gateway.waiting();
  gateway.sandbox.stripe.webhookMode = "before_reply";
  await gateway.approve(refund.id);
  const { events } = await gateway.until(refund.id, "succeeded");
  gateway.sandbox.stripe.webhookMode = "normal";
  expect(events.filter(({ type }) => type === "provider_status")).toHaveLength(1);
  expect(gateway.paidOut(payment)).toEqual([2500]);
});

it("pays each of 200 refunds exactly once when workerd is killed among them", { timeout: 240_000 }, async () => {
  // A cron run every second would queue the whole backlog again each time, so this test runs the cron itself.
  const gateway = await new Gateway().start({ cronMs: 0, vars: { SENDS_PAUSED: "true" } });
  const { sandbox } = gateway;
  onTestFinished(sandbox.close);
  const approveOne = async () => {
    const made = await gateway.waiting(100);
    await gateway.approve(made.refund.id);
    return made;
  };
  const all = await pMap(Array(200).fill(0), approveOne, { concurrency: 8 });
  const paidCount = () => all.filter(({ payment }) => gateway.paidOut(payment).length > 0).length;
  const unsettled = async () =>
    (await sandbox.db.prepare("select id from refunds where amount_minor = 100 and status <> 'succeeded'").all())
      .results;

  // Queued messages die with the process. Moving the due times stands for the minute until the next cron run.
  const sweepAMinuteLater = async () => {
    await sandbox.db.exec("update refunds set due_at = due_at - 60000 where status = 'approved'");
    await sandbox.tickCron();
  };

  sandbox.stripe.latencyMs = 40;
  await sandbox.restartWorker({ vars: { SENDS_PAUSED: "" } });
  for (const paid of [30, 90, 150]) {
    await sweepAMinuteLater();
    await vi.waitFor(() => expect(paidCount()).toBeGreaterThanOrEqual(paid), { timeout: 60_000, interval: 5 });
    await sandbox.restartWorker({ kill: true });
  }
  expect((await unsettled()).length).toBeGreaterThan(0);

  // A claim that died with the process is taken up again when its lease ends, a minute later.
  await sandbox.db
    .prepare(
      "update refunds set due_at = ?1, sending = json_set(sending, '$.leaseUntil', ?1) where status = 'submitting'",
    )
    .bind(Date.now())
    .run();
  await sweepAMinuteLater();
  // From here the cron runs whenever progress stops.
  let leftBefore: number;
  const allSettled = async () => {
    const left = await unsettled();
    if (left.length === leftBefore) await sandbox.tickCron();
    leftBefore = left.length;
    expect(left).toEqual([]);
  };
  await vi.waitFor(allSettled, { timeout: 120_000, interval: 1500 });
  expect(all.map(({ payment }) => gateway.paidOut(payment))).toEqual(Array(200).fill([100]));
});
