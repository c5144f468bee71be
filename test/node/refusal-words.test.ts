import { expect, it } from "vitest";
import { Refused, wordRefusal } from "../../src/core/refusal.ts";

const limit = { currency: "usd", period: "day", amountMinor: 5000, heldMinor: 0, spentMinor: 5000 };
const blocked = (blocker) => ({
  reason: "blocked",
  step: "request",
  blocker,
  ruling: { tier: "one_approver" },
  currency: "usd",
  timeZone: "Asia/Tokyo",
  now: Date.parse("2027-03-10T03:00:00Z"),
});

it("staff read when a limit resets in their workspace's time", () => {
  const reason = blocked({ code: "no_room", limit });
  expect(wordRefusal(reason, "agent").detail).toContain("It resets at 2027-03-10T15:00:00.000Z.");
  expect(wordRefusal(reason, "staff").detail).toMatch(/It resets at Mar 11, 2027, 12:00\sAM\. Only/);
});

it("only an agent is advised what to ask the user", () => {
  const reason = blocked({ code: "too_little_left", remainingMinor: 700 });
  const code = "amount_exceeds_refundable";
  const fact = "Only $7.00 is left to refund on this payment.";
  expect(wordRefusal(reason, "staff")).toEqual({ code, detail: fact, field: "amount" });
  expect(wordRefusal(reason, "agent")).toEqual({
    code,
    detail: `${fact} That is amountMinor 700. Ask the user how to go on.`,
    field: "amountMinor",
  });
});

it("a customer gets the code, but no sentence that is not listed as safe", () => {
  const reasons = {
    limit_exceeded: blocked({ code: "no_room", limit }),
    wrong_status: new Refused("wrong_status", "A new sentence that names $50.00.").reason,
  };
  for (const [code, reason] of Object.entries(reasons)) {
    expect(wordRefusal(reason, "agent").detail).toContain("$50.00");
    expect(wordRefusal(reason, "customer")).toEqual({ code, detail: expect.not.stringContaining("$50.00") });
  }
});
