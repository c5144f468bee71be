/**
 * What the timed calls are built from. A call is a function, or `{ prepare, run }` if it needs something made first.
 * It is given the stage, a client, the facts of one refunded sale, and as `fresh` whatever was prepared.
 */
import { DAY_MS, isoTime } from "../src/core/time/calendar.ts";

/** The commonest first name, and an amount that one payment in a thousand has. */
export const COMMON_NAME = "baba";
export const RARE_AMOUNT = 50_900;

const META = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

export const tool =
  (name, inputOf, { is2025 } = {}) =>
  async (it) => {
    const era = is2025
      ? { "MCP-Protocol-Version": "2025-11-25" }
      : { "MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": name };
    const headers = { "Content-Type": "application/json", Accept: "application/json, text/event-stream", ...era };
    const params = { name, arguments: inputOf(it), _meta: is2025 ? undefined : META };
    const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
    const text = await it.stage.call("/mcp", { body, headers, client: 1 });
    if (!text.includes("structuredContent")) throw new Error(text);
    return text;
  };

export const get = (path) => (it) => it.stage.call(path(it), { client: it.number % 16 });

/** Fails unless the answer holds the text, so that an empty list or an error page is never timed by mistake. */
export const showing = (expected, run) => async (it) => {
  const answer = await run(it);
  const text = typeof expected === "string" ? expected : expected(it);
  const whole = typeof answer === "string" ? answer : JSON.stringify(answer);
  if (!whole.includes(text)) throw new Error(`The answer lacks "${text}": ${whole.slice(0, 300)}`);
};

export const newRequest = async (stage) => stage.request((await stage.pay(1))[0], 2);
export const needsPayment = (run) => ({ run, prepare: async (stage) => ({ id: (await stage.pay(1))[0] }) });
export const needsRequest = (run) => ({ run, prepare: newRequest });

export const dayAgo = (days) => isoTime(Date.now() - days * DAY_MS).slice(0, 10);
export const A_MONTH = `from=${dayAgo(200)}&to=${dayAgo(170)}`;
export const A_YEAR = `from=${dayAgo(364)}&to=${dayAgo(0)}`;

/** The past days in which a ledger of this size has about so many refunds, counting direct ones. */
export function periodWithRefunds(count, payments) {
  const days = Math.min(360, Math.max(1, Math.floor((365 * count) / (0.12 * payments))));
  return `from=${dayAgo(days + 1)}&to=${dayAgo(2)}`;
}
