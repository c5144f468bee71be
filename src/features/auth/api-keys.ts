import { sha256Hex } from "../../core/ids.ts";
import { isEndedGrant } from "../../core/policy/credentials.ts";
import { sortedByUse } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import { MINUTE_MS } from "../../core/time/calendar.ts";
import { closureOf, readHead } from "../../platform/database/head.ts";
import { refuseIfClosed } from "../../platform/journal/commit.ts";
import type { AgentActor } from "../../platform/operations/operation.ts";
import { logFailure, type Services } from "../../platform/services.ts";
import { findHolder, markUsed } from "./queries/actors.ts";
import { CUSTOMER_TOKEN_PREFIX, openToken } from "./token-seal.ts";

/** A key's last use is known to this precision, so that a call costs no write. */
const LAST_USED_PRECISION_MS = 15 * MINUTE_MS;

interface CallLimiter {
  limit(options: { key: string }): Promise<{ success: boolean }>;
}

interface CustomerLimit {
  limiter?: CallLimiter;
  /** Whom the calls are made for, as the header or the token gives it. */
  customer?: string;
}

async function countCalls(limiter: CallLimiter, key: string, calls: number, per: "key" | "customer"): Promise<void> {
  for (let counted = 0; counted < calls; counted++) {
    if ((await limiter.limit({ key })).success) continue;
    throw Refused.from({ reason: "too_many_calls", per });
  }
}

export function bearerToken(authorization: string | undefined): string {
  const token = /^bearer\s+(\S{1,8000})\s*$/i.exec(authorization ?? "")?.[1];
  if (token === undefined) throw Refused.from({ reason: "caller", problem: "key_missing" });
  return token;
}

/** Keys have 256 random bits, so a plain hash is enough to make the stored form useless. */
export async function agentForKey(
  services: Services,
  limiter: CallLimiter,
  key: string,
  calls = 1,
  customerLimit: CustomerLimit = {},
): Promise<AgentActor> {
  if (!key.startsWith(CUSTOMER_TOKEN_PREFIX))
    return agentForCredential(services, limiter, sha256Hex(key), calls, customerLimit);
  const { credentialId, customer } = await openToken(services, key);
  const tokenLimit = { ...customerLimit, customer: customer.join() };
  return { ...(await agentForCredential(services, limiter, credentialId, calls, tokenLimit)), customer };
}

/** `calls` is how many calls the request carries. Each counts against the limits, and all run or none does. */
export async function agentForCredential(
  services: Services,
  limiter: CallLimiter,
  credentialId: string,
  calls: number,
  customerLimit: CustomerLimit = {},
): Promise<AgentActor> {
  // The customer's limit comes first, so that the calls it refuses take nothing from the key's.
  if (customerLimit.limiter && customerLimit.customer) {
    const key = sha256Hex(`${credentialId} ${customerLimit.customer.toLowerCase()}`);
    await countCalls(customerLimit.limiter, key, calls, "customer");
  }
  await countCalls(limiter, credentialId, calls, "key");
  const [head, holder] = await services.ledger.batch([readHead(), findHolder(credentialId)]);
  refuseIfClosed(closureOf(head));
  const now = services.now();
  if (!holder) throw Refused.from({ reason: "caller", problem: "key_unknown" });

  const { credential, agent, workspace, connections } = holder;
  if (credential.revokedAt !== null) throw Refused.from({ reason: "caller", problem: "key_revoked" });
  if (isEndedGrant(credential, holder, services.settings.ownerEmails))
    throw Refused.from({ reason: "caller", problem: "grant_ended" });
  if (credential.expiresAt !== null && now >= credential.expiresAt) {
    throw Refused.from({ reason: "caller", problem: "key_expired" });
  }
  if (workspace.archivedAt !== null) throw Refused.from({ reason: "caller", problem: "workspace_archived" });
  if (agent.disabled) throw Refused.from({ reason: "caller", problem: "agent_disabled" });

  if (now - (credential.lastUsedAt ?? 0) > LAST_USED_PRECISION_MS) {
    const marked = services.ledger.run(markUsed(credentialId, now));
    services.defer(marked.catch((error: unknown) => logFailure(services, "key.use_unrecorded", error)));
  }
  return {
    kind: agent.kind,
    agent,
    credentialId,
    workspace,
    callerChecks: [["credentialIsValid", { id: credentialId }]],
    ...sortedByUse(connections.filter(({ id }) => agent.connectionIds.includes(id))),
  };
}
