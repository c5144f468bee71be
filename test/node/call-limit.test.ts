import { expect, it } from "vitest";
import { app } from "../../src/app.ts";

it.each(["/v1/whoami", "/mcp"])("%s refuses a key over its rate before touching the database", async (path) => {
  const counted = [];
  const CALL_LIMITER = { limit: async ({ key }) => ({ success: counted.push(key) === 0 }) };
  const headers = { Authorization: "Bearer rg_test_looping" };
  const response = await app.request(
    path,
    { headers },
    { CALL_LIMITER, PUBLIC_URL: "https://refunds.example" },
    { waitUntil() {} },
  );
  expect(await response.json()).toMatchObject({ status: 429, code: "rate_limited" });
  expect(response.headers.get("Retry-After")).toBe("60");
  expect(counted).toEqual([expect.stringMatching(/^[0-9a-f]{64}$/)]);
});
