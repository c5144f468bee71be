/** People sign in through Cloudflare Access. The Worker checks the token itself, since other hostnames may reach it. */

import { createRemoteJWKSet, errors, jwtVerify } from "jose";
import { sortedByUse } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import { closureOf, readHead } from "../../platform/database/head.ts";
import { refuseIfClosed } from "../../platform/journal/commit.ts";
import type { CallerCheck } from "../../platform/journal/entry.ts";
import type { MemberActor } from "../../platform/operations/operation.ts";
import type { Services } from "../../platform/services.ts";
import type { Settings } from "../../platform/settings.ts";
import { findMembership, type Place } from "./queries/actors.ts";

const keySets = new Map<string, ReturnType<typeof createRemoteJWKSet>>();

/** The e-mail address, in lower case, of the person that Access signed in. */
export async function signedInEmail(settings: Settings, token: string | undefined): Promise<string> {
  const issuer = settings.accessIssuer;
  const audience = settings.required("ACCESS_AUD");
  settings.required("OWNER_EMAILS");
  if (!token)
    throw new Refused("unauthorized", "Sign in through Cloudflare Access. An API key cannot open the console.");

  const keys = keySets.get(issuer) ?? createRemoteJWKSet(new URL("/cdn-cgi/access/certs", issuer));
  keySets.set(issuer, keys);
  const rules = { issuer, audience, algorithms: ["RS256"], requiredClaims: ["exp"] };
  const { payload } = await jwtVerify(token, keys, rules).catch((error: unknown) => {
    if (!(error instanceof errors.JOSEError)) throw error;
    throw new Refused("unauthorized", "Your sign-in has expired or is not for this application. Sign in again.");
  });
  if (!payload.sub || typeof payload.email !== "string" || payload.common_name) {
    throw new Refused("forbidden", "The console is for people. A service token cannot open it.");
  }
  return payload.email.toLowerCase();
}

export async function memberAt(services: Services, email: string, place: Place): Promise<MemberActor> {
  const [head, membership] = await services.ledger.batch([readHead(), findMembership(email, place)]);
  refuseIfClosed(closureOf(head));
  const role = services.settings.ownerEmails.includes(email) ? "owner" : membership?.role;
  // One answer for both, so that a stranger learns nothing of what exists.
  if (!membership || !role)
    throw new Refused("not_found", `There is nothing here, or ${email} is not a member of its workspace.`);
  const { workspace, connections } = membership;
  const callerChecks: CallerCheck[] =
    role === "owner" ? [] : [["memberHasRole", { workspaceId: workspace.id, email, role }]];
  return { kind: "member", email, role, workspace, ...sortedByUse(connections), callerChecks };
}
