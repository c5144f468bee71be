import { expect, it } from "vitest";
import { withoutPersonalFields } from "../../src/core/personal-fields.ts";
import { causeWords } from "../../src/core/refund/words.ts";
import { Refused, wordRefusal } from "../../src/core/refusal.ts";
import { bearer, CHAT_KEY, forCustomer, openTransports, RECORDER_KEY, STAFF_KEY } from "../support/transports.ts";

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

it.each([
  ["/v1/refunds", undefined],
  ["/mcp", { jsonrpc: "2.0", id: 1, method: "tools/list" }],
])("what %s refuses before any operation is also worded for a customer", async (path, body) => {
  const { env, http } = await openTransports();
  const { token } = (await http(bearer(CHAT_KEY), "/v1/customer-tokens", { customer: "dana@example.com" })).body;
  env.CALL_LIMITER.limit = () => Promise.reject(new Refused("forbidden", "A new sentence that names $50.00."));
  expect((await http(bearer(STAFF_KEY), path, body)).body.detail).toContain("$50.00");
  const safe = { detail: expect.stringContaining("the merchant's staff must handle it") };
  for (const headers of [bearer(token), forCustomer("dana@example.com")]) {
    expect((await http(headers, path, body)).body).toMatchObject({ code: "forbidden", ...safe });
  }
  env.FORM_SECRET = "";
  expect((await http(bearer(token), path, body)).body).toMatchObject({ code: "not_configured", ...safe });
});

it.each([
  ["a code", { problem: { code: "error_answer", provider: "Stripe", httpStatus: 500, said: "Dana broke it" } }],
  ["format 2's sentence", { said: "Stripe answered 500: Dana broke it" }],
])("a provider's problem stored as %s is told only to staff, and can be erased", (_form, facts) => {
  const waitingOn = { code: "provider_problem", ...facts };
  expect(causeWords(waitingOn, "usd", "staff")).toBe("Stripe answered 500: Dana broke it");
  for (const audience of ["agent", "customer"]) {
    expect(causeWords(waitingOn, "usd", audience)).toBe("The payment provider cannot be used just now.");
  }
  const review = { returnedBecause: { code: "approval_expired", heldUpBy: waitingOn } };
  expect(JSON.stringify(withoutPersonalFields("refunds", { waitingOn, review }))).not.toContain("Dana");
});

it.each([
  [undefined, "providerPaymentId is required."],
  [true, "providerPaymentId must be text."],
  ["x".repeat(201), "providerPaymentId is too long. Use at most 200 characters."],
])("a text field says what is wrong with it (%#)", async (providerPaymentId, detail) => {
  const { http } = await openTransports();
  expect((await http(bearer(RECORDER_KEY), "/v1/payments", { providerPaymentId })).body.detail).toBe(detail);
});
