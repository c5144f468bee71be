/** Whose key this is and what it may read. Every check is a GET: only a real refund shows whether it may write. */

import type Stripe from "stripe";
import type { ConnectionProblem } from "../../core/connection-problem.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { ProviderProblem } from "../provider.ts";
import { Forbidden, isAboutTheRequest, problemOf } from "./errors.ts";
import { PERMISSIONS } from "./permissions.ts";

/** One at a time, and stopping at the first failure, so that many first uses at once cannot flood Stripe. */
export async function findMissingPermissions(api: Stripe["v1"], options: Stripe.RequestOptions): Promise<string[]> {
  const missing: string[] = [];
  for (const { name, probe } of PERMISSIONS) {
    await probe(api, options).catch((error: unknown) => {
      const problem = problemOf(error);
      if (problem instanceof Forbidden) missing.push(name);
      else if (!isAboutTheRequest(error)) throw problem;
    });
  }
  return missing;
}

interface AccountReads {
  ownAccount(): Promise<{ id: string }>;
  /** A restricted key cannot read a connected account itself, so its charges stand for it. */
  connectedCharges(): Promise<unknown>;
}

function ifForbidden(diagnosis: ConnectionProblem): (problem: unknown) => never {
  return (problem) => {
    throw problem instanceof Forbidden ? new Forbidden(diagnosis) : problem;
  };
}

/** Stripe's reference names the first for reading one's own account, but its refusals are reported to ask for the second. */
const ACCOUNT_PERMISSIONS = ["Accounts", "Basic Business Contact Information"];

export async function readAccountId(secretName: string, ownAccount: AccountReads["ownAccount"]): Promise<string> {
  const lack: ConnectionProblem = { code: "lacks_read_access", secretName, permissions: ACCOUNT_PERMISSIONS };
  return (await ownAccount().catch(ifForbidden(lack))).id;
}

export async function verifyAccount(connection: Connection, reads: AccountReads): Promise<void> {
  const { accountId, platformAccountId, secretName } = connection;
  const expected = platformAccountId ?? accountId;
  const own = await readAccountId(secretName, reads.ownAccount);
  if (own !== expected)
    throw new ProviderProblem({ code: "wrong_account", secretName, accountId: own, expectedAccountId: expected });
  if (platformAccountId === null) return;
  await reads
    .connectedCharges()
    .catch(ifForbidden({ code: "cannot_act_for_account", secretName, accountId, permission: "Connect" }));
}
