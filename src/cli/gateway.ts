/** Calls to a gateway, with each way of failing put into words. */
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { problemSchema } from "../platform/operations/wire.ts";
import type { Target } from "./environment.ts";
import { CliError, CustomerRequired } from "./errors.ts";

export function unreachable(url: URL, error: unknown): CliError {
  const { name, cause } = error as Error & { cause?: NodeJS.ErrnoException };
  const reason = name === "TimeoutError" ? "no answer in time" : (cause?.code ?? cause?.message ?? name);
  return new CliError(`Cannot reach ${url.origin} (${reason}). Check REFUNDGATE_URL, and that the gateway is running.`);
}

export const isAccessSignIn = ({ hostname, pathname }: URL): boolean =>
  hostname.endsWith(".cloudflareaccess.com") || pathname.startsWith("/cdn-cgi/access/");

function redirected(url: URL, response: Response): CliError {
  const next = URL.parse(response.headers.get("Location") ?? "", url.href) ?? url;
  if (isAccessSignIn(next)) {
    return new CliError(
      `Cloudflare Access asks for a sign-in at ${url.pathname}, which an agent cannot give. ` +
        "Limit the Access application to /admin.",
    );
  }
  return new CliError(
    `${url.href} redirects to ${next.origin}${next.pathname}. The key was not sent there. Check REFUNDGATE_URL.`,
  );
}

export function unexpectedAnswer(url: string, status: number): CliError {
  if (status >= 500) return new CliError(`${url} failed with HTTP ${status}. Try again, then check the Worker's logs.`);
  return new CliError(`${url} did not answer as a Refundgate does (HTTP ${status}). Check REFUNDGATE_URL.`);
}

export const jsonOf = (response: Response): Promise<unknown> => response.json().catch(() => undefined);

/** Like fetch, but throws a CliError for no answer, a redirect or one of the gateway's refusals. */
export async function scope(address: string | URL, init?: RequestInit): Promise<Response> {
  const url = new URL(address);
  const response = await fetch(url, { ...init, redirect: "manual" }).catch((error: unknown) => {
    throw unreachable(url, error);
  });
  if (response.ok) return response;
  if (response.status < 400) throw redirected(url, response);
  const problem = problemSchema.safeParse(await jsonOf(response.clone())).data;
  if (!problem) return response;
  if (problem.code === "customer_required") throw new CustomerRequired(problem.detail);
  throw new CliError(response.status === 401 ? `REFUNDGATE_API_KEY was refused. ${problem.detail}` : problem.detail);
}

export const authorization = ({ apiKey, customer }: Target): Record<string, string> => ({
  Authorization: `Bearer ${apiKey}`,
  ...(customer && { "Refundgate-Customer": customer }),
});

export function mcpTransport(target: Target): StreamableHTTPClientTransport {
  return new StreamableHTTPClientTransport(new URL("/mcp", target.url), {
    requestInit: { headers: authorization(target) },
    fetch: scope,
  });
}
