/** What a caller with no key meets: Access in front of the console, and nothing in front of agents and webhooks. */
import { problemSchema } from "../platform/operations/wire.ts";
import { CliError } from "./errors.ts";
import { isAccessSignIn, jsonOf, unreachable } from "./gateway.ts";

const TIMEOUT_MS = 10_000;
// An Access path that covers one of these need not cover the other.
const CONSOLE_PATHS = ["/admin", "/admin/passkeys"];

function visit(url: URL, init: RequestInit): Promise<Response> {
  return fetch(url, { ...init, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
    (error: unknown) => {
      throw unreachable(url, error);
    },
  );
}

const redirectOf = (url: URL, response: Response): URL =>
  URL.parse(response.headers.get("Location") ?? "", url.href) ?? url;

export async function checkConsole(origin: string): Promise<string> {
  for (const path of CONSOLE_PATHS) {
    const url = new URL(path, origin);
    const response = await visit(url, { headers: { Accept: "text/html" } });
    await response.body?.cancel();
    const next = redirectOf(url, response);
    // Only a local address is plain HTTP, and the sandbox sends one of its two names on to the other.
    if (url.protocol === "http:" && next.hostname !== url.hostname && next.pathname === path)
      return "The sandbox has its own sign-in.";
    if (!isAccessSignIn(next)) {
      throw new CliError(
        `${path} answered HTTP ${response.status}, not with Cloudflare Access's sign-in. ` +
          "The Access application must cover both /admin and /admin/*, with Managed OAuth off.",
      );
    }
  }
  return "/admin is behind Cloudflare Access.";
}

/** Sends a call that the Worker refuses. Its own refusal shows that nothing stopped the call on the way. */
export async function checkReachable(origin: string, path: string): Promise<string> {
  const url = new URL(path, origin);
  const response = await visit(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: "{}" });
  const body = await jsonOf(response);
  if (isAccessSignIn(redirectOf(url, response))) {
    throw new CliError(
      `Cloudflare Access asks for a sign-in at ${path}. Limit the Access application to /admin. ` +
        'If "Protect all Workers" is on, add a bypass for this Worker.',
    );
  }
  if (response.headers.get("cf-mitigated") === "challenge") {
    throw new CliError(
      `Cloudflare challenges callers at ${path}. Turn off Bot Fight Mode, which no WAF rule can skip, or the rule that challenges.`,
    );
  }
  if (!problemSchema.safeParse(body).success) {
    throw new CliError(
      `Something other than Refundgate answered at ${path} (HTTP ${response.status}). Check Access and the WAF's rules.`,
    );
  }
  return `A call to ${path} from here reaches the Worker.`;
}
