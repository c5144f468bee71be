import { expect, it } from "vitest";
import { EVENT_TYPES } from "../../src/core/refund.ts";
import { simulate } from "../simulation/history.ts";

/** A second refund needs a provider that breaks its own contract, and marking a warning as seen moves no money. */
const NOT_SIMULATED = ["second_refund", "acknowledged"];

it("keeps every promise through 1,000 random histories, which reach every kind of event", {
  timeout: 240_000,
}, async () => {
  const reached = await simulate({ numRuns: 1000, seed: 20_270_101 });
  expect(EVENT_TYPES.filter((type) => !reached[type]).sort()).toEqual(NOT_SIMULATED.toSorted());
  expect(reached["sent by rule"]).toBeGreaterThan(200);
  expect(reached["sent by rule with a twin"]).toBeGreaterThan(40);
});
