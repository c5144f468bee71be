import { expect, it, vi } from "vitest";
import { useGateway } from "../support/gateway.ts";

const gateway = useGateway();
const COUNT = Number(process.env.IMPORT_PAYMENTS ?? 6000);

it(`loads ${COUNT} payments within Stripe's rate limit, across a crash, while a refund goes through`, {
  timeout: 900_000,
}, async () => {
  const { sandbox } = gateway;
  const { refund } = await gateway.waiting();
  const before = await gateway.count("payments");
  sandbox.stripe.webhookMode = "drop";
  for (let number = COUNT; number > 0; number--) {
    const customer = {
      name: `Sample Customer${number}`,
      email: `c${number}@sample.example`,
      metadata: { order_id: `B${number}` },
    };
    sandbox.stripe.createPayment(sandbox.stripeKey, {
      amount: 1000,
      currency: "usd",
      created: Date.now() - 86_400_000 - number * 1000,
      ...customer,
    });
  }
  sandbox.stripe.ratePerSecond = 25;
  const path = `${gateway.base}/connections/${sandbox.stripeConnectionId}`;
  await gateway.submit(path, `${path}/backfill`, { from: "2020-01-01" });

  await gateway.approve(refund.id);
  await gateway.until(refund.id, "succeeded");
  expect((await gateway.open(path)).text).toMatch(/History Running [\d,]+ payments imported/);

  await sandbox.restartWorker({ kill: true });
  // Stands for the two minutes after which the dead page's lease ends.
  await sandbox.db.exec("update jobs set due_at = 0 where due_at is not null");
  await vi.waitFor(async () => expect((await gateway.open(path)).text).toContain("History Finished"), {
    timeout: 800_000,
    interval: 500,
  });
  expect(await gateway.count("payments")).toBe(before + COUNT);
  expect(sandbox.stripe.calls.filter(({ status }) => status === 429)).toEqual([]);
  expect((await gateway.get(`/v1/payments?query=b${COUNT}`)).body.data).toHaveLength(1);
});
