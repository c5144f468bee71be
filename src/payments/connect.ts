/** Turns a connection into a provider that is known to be the right account. */

import { digestOf } from "../core/ids.ts";
import type { Connection } from "../core/policy.ts";
import { recordHealth } from "../ledger/connections.ts";
import { type Provider, ProviderProblem } from "../providers/provider.ts";
import { PROVIDERS } from "../providers/registry.ts";
import type { Services } from "../services.ts";

/** The prefix keeps a connection from naming any other secret of the Worker. */
export const PROVIDER_SECRET_NAME = /^PROVIDER_[A-Z0-9_]{1,60}$/;

export function providerSecret(services: Services, name: string | null): string | null {
  return name !== null && PROVIDER_SECRET_NAME.test(name) ? services.settings.optional(name) : null;
}

/** Checks the secret against the mode, and against the account unless this very secret has passed before. */
export async function openChecked(
  services: Services,
  connection: Connection,
): Promise<{ provider: Provider; fingerprint: string }> {
  const kind = PROVIDERS[connection.provider];
  const secret = providerSecret(services, connection.secretName);
  if (secret === null) {
    throw new ProviderProblem(
      `The Worker secret ${connection.secretName} is not set. Set it with "wrangler secret put".`,
      true,
    );
  }
  const problem = kind.secretProblem(secret, connection.mode);
  if (problem) throw new ProviderProblem(`${connection.secretName} ${problem}`, true);

  const provider = kind.open(connection, secret, services);
  const fingerprint = digestOf(connection.id, secret);
  if (fingerprint !== connection.secretFingerprint) await provider.verifyAccount();
  return { provider, fingerprint };
}

/** Reads from the provider, and keeps the connection's health up to date. */
export async function withProvider<Result>(
  services: Services,
  connection: Connection,
  read: (provider: Provider) => Promise<Result>,
): Promise<Result> {
  try {
    const { provider, fingerprint } = await openChecked(services, connection);
    const result = await read(provider);
    if (connection.problem !== null || fingerprint !== connection.secretFingerprint) {
      await services.ledger.run(recordHealth(connection, { problem: null, secretFingerprint: fingerprint }));
    }
    return result;
  } catch (error) {
    if (error instanceof ProviderProblem && error.needsPerson && error.message !== connection.problem) {
      await services.ledger.run(recordHealth(connection, { problem: error.message }));
    }
    throw error;
  }
}
