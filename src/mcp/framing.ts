/**
 * The SDK wants a client to accept both JSON and an event stream, and picks one by the protocol's era. Many accept
 * only one, or name neither.
 */
import type { Context } from "hono";
import { accepts } from "hono/accepts";

const JSON_TYPE = "application/json";
const STREAM_TYPE = "text/event-stream";
const BOTH = [JSON_TYPE, STREAM_TYPE];
const DATA = "data: ";

/** JSON has no place for a stream's notifications, so only the replies are kept. */
function asJson(stream: string, isBatch: boolean): string {
  const messages: object[] = stream
    .split("\n")
    .filter((line) => line.startsWith(DATA))
    .map((line) => JSON.parse(line.slice(DATA.length)));
  const replies = messages.filter((message) => !("method" in message));
  return JSON.stringify(isBatch ? replies : replies[0]);
}

const asStream = (json: string): string => `event: message\n${DATA}${json}\n\n`;

/** `serve` gets the request without its body, which has been read. An HTTP error stays JSON, as the protocol has it. */
export async function inAcceptedForm(
  context: Context,
  isBatch: boolean,
  serve: (request: Request) => Promise<Response>,
): Promise<Response> {
  const choose = (supports: string[], fallback = "") =>
    accepts(context, { header: "Accept", supports, default: fallback });
  if (BOTH.every((type) => choose([type]))) return serve(context.req.raw);

  const { url, method, signal } = context.req.raw;
  const request = new Request(url, { method, signal, headers: context.req.raw.headers });
  request.headers.set("Accept", BOTH.join(", "));
  const response = await serve(request);

  const wanted = choose(BOTH, JSON_TYPE);
  if (response.status !== 200 || response.headers.get("Content-Type")?.startsWith(wanted)) return response;
  const text = await response.text();
  return new Response(wanted === JSON_TYPE ? asJson(text, isBatch) : asStream(text), {
    headers: { "Content-Type": wanted, "Cache-Control": "no-cache" },
  });
}
