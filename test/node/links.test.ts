import { expect, it } from "vitest";
import { dashboardRow, Reference } from "../../src/console/ui/links.tsx";

const shown = (text: string) => String(Reference({ text }));

it("a reference that is an HTTPS address is a link that shows where it leads", () => {
  expect(shown("https://desk.example/t/1?a=1&b=2")).toContain(
    '<a href="https://desk.example/t/1?a=1&amp;b=2" target="_blank" rel="noopener noreferrer">',
  );
  expect(shown("https://d\u0435sk.example/")).toMatch(/<code>https:\/\/xn--.*Opens xn--/);
  expect(shown('https://desk.example/"><b>')).not.toContain("<b>");
});

it.each([
  "T-1",
  "javascript:alert(1)",
  "http://desk.example",
  "//desk.example",
  "https://",
  "https://desk.example@other.example",
  "https://other.example\\.desk.example",
  "https://desk.example/\u202e1",
  "https://desk.example/1 and more",
])("the reference %j stays text", (text) => expect(shown(text)).not.toContain("<a"));

it.each([
  [{ mode: "live" }, "acct_1/payments/pi_1"],
  [{ mode: "test" }, "acct_1/test/payments/pi_1"],
  [{ mode: "live", platformAccountId: "acct_platform" }, "acct_1/payments/pi_1"],
])("a payment of the connection %j opens in the account that holds it", (connection, path) => {
  const [, link] = dashboardRow({ provider: "stripe", accountId: "acct_1", ...connection }, "pi_1", "it");
  expect(String(link)).toContain(`href="https://dashboard.stripe.com/${path}"`);
});

it("a provider with no page for a payment gets no link", () => {
  expect(dashboardRow({ provider: "clip", accountId: "a", mode: "live" }, "1", "it")[1]).toBeUndefined();
});
