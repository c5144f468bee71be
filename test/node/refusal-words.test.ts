import { expect, it } from "vitest";
import { withLocalTimes } from "../../src/console/ui/refusal-words.ts";
import { roomRefusal } from "../../src/core/policy/limits.ts";

it("staff read when a limit resets in their workspace's time", () => {
  const limit = { currency: "usd", period: "day", amountMinor: 5000, heldMinor: 0, spentMinor: 5000 };
  const { detail } = roomRefusal(limit, "Asia/Tokyo", Date.parse("2027-03-10T03:00:00Z"));
  expect(detail).toContain("It resets at 2027-03-10T15:00:00.000Z.");
  expect(withLocalTimes(detail, "Asia/Tokyo")).toMatch(/It resets at Mar 11, 2027, 12:00\sAM\. Only/);
});
