/** A receiver's own words for refusing a test, made fit to keep and show. */
import { neutralize } from "../../../core/untrusted-text.ts";

const MOST_BYTES_READ = 4096;
const LONGEST_REASON = 200;
/** Shorter parts of a URL, such as "v1", are no secret, and would blank ordinary words. */
const SHORTEST_SECRET = 4;
const HIDDEN = "[hidden]";
/** A receiver may quote a key of its own, which we cannot know: a long word that has a digit or both cases. */
const LOOKS_LIKE_KEY = /whsec_\S+|(?=[\w+/=-]*(\d|[a-z][A-Z]))[\w+/=-]{20,}/g;

async function beginningOf({ body }: Response): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  let room = MOST_BYTES_READ;
  for await (const chunk of body ?? []) {
    text += decoder.decode(chunk.subarray(0, room), { stream: true });
    room -= chunk.length;
    // The cut may fall inside a secret, whose first half would then go unrecognized.
    if (room <= 0) return text.replace(/[^\s",<>]+$/, "");
  }
  return text;
}

/** Each part of a path or a query, as written and as decoded. Any of them may be a token. */
export function tokensIn(address: string): string[] {
  const { pathname, search, searchParams } = new URL(address);
  const written = (pathname + search).split(/[/?&=]/);
  const decoded = written.map((part) => new URLSearchParams(`part=${part}`).get("part") ?? "");
  return [...written, ...decoded, ...searchParams.values()];
}

function withoutMarkup(html: string): string {
  return html.replace(/<(script|style)\b.*?(<\/\1>|$)/gis, " ").replace(/<[^>]*(>|$)/g, " ");
}

/** Null if it gave none, or broke off. */
export async function reasonOf(response: Response, secrets: string[]): Promise<string | null> {
  const body = await beginningOf(response).catch(() => "");
  const text = response.headers.get("Content-Type")?.includes("html") ? withoutMarkup(body) : body;
  const safe = secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((left, right) => right.length - left.length)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text.replaceAll("\\/", "/"))
    .replace(LOOKS_LIKE_KEY, HIDDEN);
  const line = neutralize(safe.replace(/\s+/g, " ").trim());
  return (line.length > LONGEST_REASON ? `${line.slice(0, LONGEST_REASON - 1).toWellFormed()}…` : line) || null;
}
