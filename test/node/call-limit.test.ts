import { expect, it } from "vitest";
import { sha256Hex } from "../../src/core/ids.ts";
import { app } from "../../src/worker/app.ts";
import { SqliteDatabase } from "../support/sqlite.ts";
import { bearer, CHAT_KEY, forCustomer, openTransports } from "../support/transports.ts";
import { AGENTS, World } from "../support/world.ts";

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

it.each([
  { size: 0, room: 0, status: 429, counted: 1 },
  { size: 100, room: 100, status: 200, counted: 100 },
  { size: 100, room: 99, status: 429, counted: 100 },
  { size: 101, room: 6000, status: 400, counted: 100 },
])("an MCP batch of $size with room for $room calls answers $status", async ({ size, room, status, counted }) => {
  const DB = new SqliteDatabase();
  const world = await new World(DB).setUp();
  const key = "rg_test_batching";
  await world.sql(
    "insert into credentials (id, agent_id, label, created_at, last_used_at) values (?, ?, '', 0, ?)",
    sha256Hex(key),
    AGENTS[0],
    Date.now(),
  );
  let calls = 0;
  const CALL_LIMITER = { limit: async () => ({ success: ++calls <= room }) };
  const response = await app.request(
    "/mcp",
    {
      method: "POST",
      headers: {
        Authorization: `Bearer ${key}`,
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
      },
      body: JSON.stringify(Array.from({ length: size }, (_, id) => ({ jsonrpc: "2.0", id, method: "ping" }))),
    },
    { DB, CALL_LIMITER, PUBLIC_URL: "https://refunds.example" },
    { waitUntil() {} },
  );
  expect([response.status, calls]).toEqual([status, counted]);
  if (status === 400) expect(await response.text()).toContain("at most 100 messages");
});

it("stops one customer's calls, by header or token, before they count against the key", async () => {
  const { env, http, mcp } = await openTransports();
  const { token } = (await http(bearer(CHAT_KEY), "/v1/customer-tokens", { customer: "kim@sample.example" })).body;
  const limiterOf = (room, counted = []) => ({
    limit: async ({ key }) => ({ success: counted.push(key) && counted.filter((each) => each === key).length <= room }),
  });
  Object.assign(env, { CALL_LIMITER: limiterOf(2), CUSTOMER_CALL_LIMITER: limiterOf(1) });
  const answers = [
    await http(forCustomer("kim@sample.example"), "/v1/payments"),
    await http(bearer(token), "/v1/payments"),
    await mcp(forCustomer("KIM@sample.example"), "ping"),
    await http(forCustomer("lee@sample.example"), "/v1/payments"),
  ];
  expect(answers.map(({ status }) => status)).toEqual([200, 429, 429, 200]);
});
