import { expect, it } from "vitest";
import { EVENT_TYPES } from "../../src/core/refund/refund.ts";
import { playInParallel } from "../simulation/parallel.ts";
import { playRegularCustomer } from "../simulation/regular-customer.ts";

/**
 * A second refund needs a provider that breaks its own contract, and marking a warning as seen moves no money.
 */
const NOT_SIMULATED = ["second_refund", "acknowledged"];

it("keeps every promise through 700 random histories, which reach every kind of event", {
  timeout: 400_000,
}, async () => {
  // In a process of its own, where the test runner's module loader does not slow it.
  const { reached, failures } = await playInParallel({ seed: 20_270_101, runs: 700, workers: 1 });
  expect(failures).toEqual([]);
  expect(EVENT_TYPES.filter((type) => !reached[type]).sort()).toEqual(NOT_SIMULATED.toSorted());
  expect(reached["sent by rule"]).toBeGreaterThan(90);
  expect(reached["sent by rule with a related payment"]).toBeGreaterThan(18);
  expect(reached["waited for a full limit"]).toBeGreaterThan(5);
  const atTheDesk = [
    "refunded less, approved",
    "refunded less, awaiting_approval",
    "asked by staff",
    "resumed with send_back",
  ];
  for (const what of [...atTheDesk, "in bulk, approved", "in bulk, voted", "in bulk, rejected", "in bulk, concern"])
    expect(reached[what], what).toBeGreaterThan(5);
  for (const what of ["archived", "deleted", "statement matched on stripe", "statement matched on clip"])
    expect(reached[what], what).toBeGreaterThan(5);
  const outages = [
    "one entry refused",
    "only the refused write failed",
    "every batch refused",
    "journal storage failed",
  ];
  const closures = ["closed as schema_behind", "closed as unknown_head", "reconciled"];
  const recoveries = ["an empty batch took another's place", "set aside", "sent, set aside and settled"];
  for (const what of [...outages, ...closures, ...recoveries]) expect(reached[what], what).toBeGreaterThan(5);
  for (const what of ["signed", "refused as unsigned", "refused as replayed"])
    expect(reached[what], what).toBeGreaterThan(5);
  for (const what of ["cancel_subscription done", "credit_note done", "follow-up done on a later try"])
    expect(reached[what], what).toBeGreaterThan(5);
  expect(reached.replay).toBeGreaterThan(400);
});

it("counts a regular customer's refunds across 140 payments", async () => {
  const { violations, reached } = await playRegularCustomer(140, 5);
  expect([[...violations], reached["sent by rule"]]).toEqual([[], 2]);
});
