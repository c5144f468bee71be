/** Decides whether a deploy sets up Access, and turns the result into the Worker's settings. */
import { type AccessAccount, admitsOnlyAccountMembers, ensureApplication, readTeamUrl } from "./access.ts";
import type { Options } from "./options.ts";
import { accountId, type Config } from "./resources.ts";
import { DeployError, type Wrangler } from "./wrangler.ts";

export interface AccessPlan {
  account: AccessAccount;
  teamUrl: string;
  allowed: string[];
  isForAccountMembersOnly: boolean;
}

export const ONE_TIME_PIN_STEP =
  "Only members of your Cloudflare account can sign in. For others, add One-time PIN as a login method in Zero Trust. " +
  "Your other Access applications will then offer it too, unless they list their own methods.";

export function manualAccessStep(publicUrl: string | null): string {
  const host = publicUrl ? new URL(publicUrl).host : "HOSTNAME";
  return [
    "Put the console behind Access. Deploy again with ACCESS_API_TOKEN set, or in Cloudflare Zero Trust:",
    `a. Add a self-hosted application for ${host}/admin and ${host}/admin/* only.`,
    "b. Give it an Allow policy for everyone who will use the console, and leave Managed OAuth off.",
    "c. Copy its audience tag and your team domain for the next step.",
  ].join("\n     ");
}

/** Only reads, so that a wrong token stops the deploy before anything changes. Null if Access is to be left alone. */
export async function planAccess(
  wrangler: Wrangler,
  config: Config,
  { settings, accessToken, accessAllow = [] }: Options,
  existing: string[],
): Promise<AccessPlan | null> {
  const isSettled = settings.ACCESS_AUD || (existing.includes("ACCESS_AUD") && !settings.PUBLIC_URL);
  if (!accessToken || isSettled) {
    if (accessAllow.length === 0) return null;
    throw new DeployError(
      "--access-allow is only for a new Access application, which needs ACCESS_API_TOKEN. Edit an existing one in Zero Trust.",
    );
  }
  const allowed = [...new Set([...(settings.OWNER_EMAILS?.split(",") ?? []), ...accessAllow])];
  if (allowed.length === 0) throw new DeployError("Say who may sign in, with --owner-emails or --access-allow.");
  if (!settings.PUBLIC_URL && existing.includes("PUBLIC_URL")) {
    throw new DeployError("Access needs the gateway's address, which cannot be read back. Give it with --public-url.");
  }
  const account = { id: await accountId(wrangler, config), token: accessToken };
  const teamUrl = await readTeamUrl(account);
  return { account, teamUrl, allowed, isForAccountMembersOnly: await admitsOnlyAccountMembers(account) };
}

export async function accessSettings(plan: AccessPlan, publicUrl: string | null): Promise<Record<string, string>> {
  if (!publicUrl) throw new DeployError("The Worker has no workers.dev address. Give its address with --public-url.");
  return { ACCESS_TEAM_URL: plan.teamUrl, ACCESS_AUD: await ensureApplication(plan.account, publicUrl, plan.allowed) };
}
