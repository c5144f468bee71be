import { expect, it } from "vitest";
import { EVENT_TYPES } from "../../src/core/refund.ts";
import { simulate } from "../simulation/history.ts";

/** A second refund needs a provider that breaks its own contract, and marking a warning as seen moves no money. */
const NOT_SIMULATED = ["second_refund", "acknowledged"];

it("keeps every promise through 500 random histories, which reach every kind of event", {
  timeout: 240_000,
}, async () => {
  const reached = await simulate({ numRuns: 500, seed: 20_270_101 });
  expect(EVENT_TYPES.filter((type) => !reached[type]).sort()).toEqual(NOT_SIMULATED.toSorted());
  expect(reached["sent by rule"]).toBeGreaterThan(100);
  expect(reached["sent by rule with a twin"]).toBeGreaterThan(20);
  expect(reached.replay).toBeGreaterThan(400);
});
