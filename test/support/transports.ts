/** The real HTTP and MCP transports in front of a World, with its parts as the Worker's bindings. */
import { onTestFinished, vi } from "vitest";
import { sha256Hex } from "../../src/core/ids.ts";
import { insertCredential } from "../../src/platform/database/policy.ts";
import { app } from "../../src/worker/app.ts";
import { SqliteDatabase } from "./sqlite.ts";
import { AGENTS, World } from "./world.ts";

export const CHAT_KEY = "rg_test_chat";
export const STAFF_KEY = "rg_test_staff";
export const RECORDER_KEY = "rg_test_recorder";

export const bearer = (key: string) => [["Authorization", `Bearer ${key}`]];
export const forCustomer = (customer: string, key = CHAT_KEY) => [...bearer(key), ["Refundgate-Customer", customer]];

/** The first agent faces customers. Only the world opened last can be used, until the test ends. */
export async function openTransports(random?: () => number) {
  const world = await new World(new SqliteDatabase(), random).setUp();
  await world.sql("update agents set faces = 'customers' where id = ?", AGENTS[0]);
  for (const [key, agentId] of [
    [CHAT_KEY, AGENTS[0]],
    [STAFF_KEY, AGENTS[1]],
    [RECORDER_KEY, "agt_recorder"],
  ]) {
    const credential = { id: sha256Hex(key), agentId, label: "", epoch: 0, createdAt: world.now };
    await world.services.ledger.run(insertCredential(credential));
  }
  vi.spyOn(Date, "now").mockImplementation(() => world.now);
  vi.stubGlobal("fetch", world.services.fetch);
  vi.stubGlobal("scheduler", { wait: world.services.sleep });
  onTestFinished(() => {
    vi.restoreAllMocks();
    vi.unstubAllGlobals();
  });
  const env = {
    ...world.vars,
    FORM_SECRET: "a sample secret that is long enough to seal tokens",
    DB: world.database,
    JOURNAL: { getByName: () => world.journal() },
    REFUND_REQUEST: { getByName: (id) => world.objectFor(id) },
    REFUND_QUEUE: world.services.refundQueue,
    BACKGROUND_QUEUE: world.services.backgroundQueue,
    CALL_LIMITER: { limit: async () => ({ success: true }) },
  };

  const send = (request: Request) => app.fetch(request, env, { waitUntil() {} });

  /** With a body it is a POST. */
  async function http(headers: string[][], path: string, body?: object) {
    const request = new Request(world.vars.PUBLIC_URL + path, {
      method: body ? "POST" : "GET",
      headers: [...headers, ["Content-Type", "application/json"], ["Accept", "application/json, text/event-stream"]],
      body: JSON.stringify(body),
    });
    const response = await send(request);
    const text = await response.text();
    const json = /^data: (.*)$/m.exec(text)?.[1] ?? text;
    return { status: response.status, headers: Object.fromEntries(response.headers), body: JSON.parse(json) };
  }
  const mcp = (headers, method, params = {}) => http(headers, "/mcp", { jsonrpc: "2.0", id: 1, method, params });
  async function tool(headers, name, input = {}) {
    const { body } = await mcp(headers, "tools/call", { name, arguments: input });
    return JSON.parse(body.result.content[0].text);
  }
  return { world, env, send, http, mcp, tool };
}
