/**
 * OAuth 2.1 for MCP clients that cannot send an API key. The library keeps clients and tokens in KV. A token only
 * names a credential in the ledger, so it has one agent's powers and dies the moment that credential is revoked.
 */
import type { OAuthAuthorizationServer } from "@cloudflare/workers-oauth-provider";
import { isEndedGrant } from "../../core/policy/credentials.ts";
import { Refused } from "../../core/refusal.ts";
import { DAY_MS, SECOND_MS } from "../../core/time/calendar.ts";
import { closureOf, readHead } from "../../platform/database/head.ts";
import { Ledger } from "../../platform/database/ledger.ts";
import { type Env, journalOf } from "../../platform/env.ts";
import type { AgentActor } from "../../platform/operations/operation.ts";
import type { Services } from "../../platform/services.ts";
import { Settings } from "../../platform/settings.ts";
import { agentForCredential } from "./api-keys.ts";
import { findHolder } from "./queries/actors.ts";

export const CONSENT_PATH = "/admin/oauth/authorize";
export const RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource";
/** A grant that is refreshed at least this often lasts until it is revoked, or its maker loses their role. */
export const IDLE_GRANT_DAYS = 30;
const IDLE_GRANT_SECONDS = (IDLE_GRANT_DAYS * DAY_MS) / SECOND_MS;

export interface GrantProps {
  credentialId: string;
}

/** Loaded at first use, so that a deployment with only API keys never pays for it. */
export const oauthLibrary = () => import("@cloudflare/workers-oauth-provider");

const servers = new Map<string, OAuthAuthorizationServer<Env>>();

export async function authorizationServer(url: string): Promise<OAuthAuthorizationServer<Env>> {
  const known = servers.get(url);
  if (known) return known;
  const { OAuthAuthorizationServer, OAuthError } = await oauthLibrary();
  const server = new OAuthAuthorizationServer<Env>({
    issuer: url,
    resources: [`${url}/mcp`],
    authorizeEndpoint: url + CONSENT_PATH,
    clientRegistrationEndpoint: `${url}/oauth/register`,
    clientIdMetadataDocumentEnabled: true,
    // Cursor signs in through cursor://.
    allowPrivateUseRedirectUris: true,
    refreshTokenIdleTTL: IDLE_GRANT_SECONDS,
    async tokenExchangeCallback({ props, env }) {
      const ledger = new Ledger(env.DB);
      const position = await journalOf(env).position();
      const [head, holder] = await ledger.batch([readHead(), findHolder((props as GrantProps).credentialId)]);
      // On a restored ledger a grant may only seem to be gone, and invalid_grant would end it for good.
      if (closureOf(head) || (head?.number ?? 0) < position) {
        throw new OAuthError("temporarily_unavailable", { description: "Try again in a minute.", statusCode: 503 });
      }
      if (
        holder?.credential.revokedAt !== null ||
        isEndedGrant(holder.credential, holder, new Settings(env).ownerEmails)
      )
        throw new OAuthError("invalid_grant", { description: "This access was revoked." });
    },
    // Its default would log whatever a client sent.
    onError: ({ code }) => console.log(JSON.stringify({ event: "oauth.refused", code })),
  });
  servers.set(url, server);
  return server;
}

export function resourceMetadata(url: string): object {
  return {
    resource: `${url}/mcp`,
    resource_name: "Refundgate",
    authorization_servers: [url],
    bearer_methods_supported: ["header"],
  };
}

export async function agentForToken(services: Services, env: Env, token: string, calls: number): Promise<AgentActor> {
  const { publicUrl } = services.settings;
  const grant = await (await authorizationServer(publicUrl)).validateToken<GrantProps>(`${publicUrl}/mcp`, token, env);
  if (!grant) throw Refused.from({ reason: "caller", problem: "oauth_token_unknown" });
  return agentForCredential(services, env.CALL_LIMITER, grant.props.credentialId, calls);
}
