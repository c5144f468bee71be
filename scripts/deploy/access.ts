/** The console's Access application. Nothing that already exists is changed, so other applications sign in as before. */
import { z } from "zod";
import { DeployError } from "./wrangler.ts";

export interface AccessAccount {
  id: string;
  token: string;
}

export const TOKEN_PERMISSIONS =
  '"Access: Apps and Policies" (Edit) and "Access: Organizations, Identity Providers, and Groups" (Read)';

const TIMEOUT_MS = 30_000;

const envelope = z.object({
  success: z.boolean(),
  errors: z.array(z.object({ message: z.string() })).nullish(),
  result: z.unknown().optional(),
});

const application = z.object({
  aud: z.string().min(1),
  domain: z.string().nullish(),
  destinations: z.array(z.object({ uri: z.string().optional() })).nullish(),
  policies: z.array(z.object({ decision: z.string().optional() })).nullish(),
  oauth_configuration: z.object({ enabled: z.boolean().optional() }).nullish(),
});

function refusal(call: string, status: number, message: string): DeployError {
  // Cloudflare's status and code for this vary.
  if (message.includes("access.api.error.not_enabled")) {
    return new DeployError("This account has no Zero Trust team. Make one under Zero Trust in Cloudflare's dashboard.");
  }
  const advice = [401, 403].includes(status) ? ` The API token needs ${TOKEN_PERMISSIONS} on this account.` : "";
  return new DeployError(`Cloudflare refused ${call} (HTTP ${status}: ${message || "no reason given"}).${advice}`);
}

/** Reads, or with a body creates. It never retries, since a repeated POST could create twice. */
async function call<Result>(
  account: AccessAccount,
  path: string,
  shape: z.ZodType<Result>,
  body?: object,
): Promise<Result> {
  const base = process.env.CLOUDFLARE_API_BASE_URL || "https://api.cloudflare.com/client/v4";
  const method = body ? "POST" : "GET";
  const name = `${method} access/${path}`;
  const response = await fetch(`${base}/accounts/${account.id}/access/${path}`, {
    method,
    headers: { Authorization: `Bearer ${account.token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new DeployError(`Cloudflare did not answer ${name}.`);
  });
  const answer = envelope.safeParse(await response.json().catch(() => null)).data;
  if (!response.ok || !answer?.success) {
    throw refusal(name, response.status, (answer?.errors ?? []).map(({ message }) => message).join("; "));
  }
  const result = shape.safeParse(answer.result);
  if (!result.success) throw new DeployError(`Cloudflare's answer to ${name} could not be read.`);
  return result.data;
}

export async function readTeamUrl(account: AccessAccount): Promise<string> {
  const team = await call(account, "organizations", z.object({ auth_domain: z.string().min(1) }));
  return `https://${team.auth_domain}`;
}

/** A new team lets in only the members of the Cloudflare account. */
export async function admitsOnlyAccountMembers(account: AccessAccount): Promise<boolean> {
  const methods = await call(account, "identity_providers", z.array(z.object({ type: z.string() })));
  return methods.length > 0 && methods.every(({ type }) => type === "cloudflare");
}

function faultOf(existing: z.infer<typeof application>, paths: string[]): string | null {
  const covered = (existing.destinations ?? []).map(({ uri }) => uri);
  const decisions = (existing.policies ?? []).map(({ decision }) => decision);
  if (covered.toSorted().join() !== paths.join()) return `it must cover ${paths.join(" and ")}, and nothing else`;
  if (existing.oauth_configuration?.enabled)
    return "Managed OAuth must be off, or an agent could approve its own refund";
  if (decisions.includes("bypass")) return "it must have no Bypass policy";
  return decisions.includes("allow") ? null : "it needs an Allow policy";
}

/** Finds or creates the application, and returns its audience tag. `allowed` holds addresses and @domains. */
export async function ensureApplication(account: AccessAccount, publicUrl: string, allowed: string[]): Promise<string> {
  const { host } = new URL(publicUrl);
  const domain = `${host}/admin`;
  const paths = [domain, `${domain}/*`];
  const found = await call(account, `apps?${new URLSearchParams({ domain, exact: "true" })}`, z.array(application));
  const [existing] = found;
  if (existing) {
    const fault = faultOf(existing, paths);
    if (fault) throw new DeployError(`An Access application for ${domain} exists, but ${fault}. It was not changed.`);
    console.log(`Using the Access application for ${domain}. Who may sign in was not changed.`);
    return existing.aud;
  }
  const name = `Refundgate (${host})`;
  const include = allowed.map((entry) =>
    entry.startsWith("@") ? { email_domain: { domain: entry.slice(1) } } : { email: { email: entry } },
  );
  const policy = await call(account, "policies", z.object({ id: z.string() }), { name, decision: "allow", include });
  const created = await call(account, "apps", application, {
    type: "self_hosted",
    name,
    domain,
    destinations: paths.map((uri) => ({ type: "public", uri })),
    policies: [{ id: policy.id, precedence: 1 }],
  });
  console.log(`Created the Access application "${name}", which lets in ${allowed.join(", ")}.`);
  return created.aud;
}
