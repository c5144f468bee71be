import * as fc from "fast-check";
import { expect, it } from "vitest";
import { sumMinor } from "../../src/core/money/money.ts";
import { balanceOf } from "../../src/core/payment/balance.ts";
import { accountOf } from "../../src/core/payment/payment-account.ts";
import { STATUSES } from "../../src/core/refund/refund.ts";

const NOW = 1000;
const amountMinor = fc.constantFrom(100, 250);
const providerId = fc.constantFrom("re_1", "re_2", "re_3");
const ourId = fc.constantFrom("rf_1", "rf_2", "rf_3");
const byId = { selector: ({ id }) => id };

const ours = fc.record({
  id: ourId,
  amountMinor,
  status: fc.constantFrom(...STATUSES),
  expiresAt: fc.constantFrom(NOW - 1, NOW + 1),
  providerRefundId: fc.option(providerId, { freq: 2 }),
  createdAt: fc.nat(NOW),
});
const listed = fc.record({
  id: providerId,
  refundId: fc.option(ourId, { freq: 2 }),
  amountMinor,
  state: fc.constantFrom("succeeded", "pending", "failed", undefined),
});
const payment = fc.record({
  amountMinor: fc.constant(500),
  listedRefunds: fc.uniqueArray(listed, byId),
  unlistedMinor: fc.constantFrom(0, 70),
});

it("a payment's lines hold every request, and those that count add up to its balance", () => {
  const addsUp = fc.property(payment, fc.uniqueArray(ours, byId), (state, refunds) => {
    const lines = accountOf(state, refunds, NOW);
    expect(lines.filter((line) => line.ours).length).toBe(refunds.length);
    expect(sumMinor(lines.filter(({ takes }) => takes))).toBe(balanceOf(state, refunds, NOW).takenMinor);
  });
  fc.assert(addsUp, { seed: 1, numRuns: 1000 });
});
