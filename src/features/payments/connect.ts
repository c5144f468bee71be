/** Turns a connection into a provider that is known to be the right account. */

import type { ConnectionProblem } from "../../core/connection-problem.ts";
import { digestOf } from "../../core/ids.ts";
import type { Connection } from "../../core/policy/policy.ts";
import type { Services } from "../../platform/services.ts";
import { type Provider, ProviderProblem } from "../../providers/provider.ts";
import { providerKind } from "../../providers/registry.ts";
import { SENDING } from "./health.ts";
import { recordHealth } from "./queries/connections.ts";

/** The prefix keeps a connection from naming any other secret of the Worker. */
export const PROVIDER_SECRET_NAME = /^PROVIDER_[A-Z0-9_]{1,60}$/;

export function providerSecret(services: Services, name: string | null): string | null {
  return name !== null && PROVIDER_SECRET_NAME.test(name) ? services.settings.optional(name) : null;
}

/** What a check of the secret leaves on the connection. */
export type KeyFacts = Pick<Connection, "secretFingerprint" | "missingPermissions">;

/** What is wrong with the secret, as far as can be told without the provider. */
export function secretProblem(
  services: Services,
  { provider, secretName, mode }: Connection,
): ConnectionProblem | null {
  const secret = providerSecret(services, secretName);
  if (secret === null) return { code: "secret_not_set", secretName };
  const reason = providerKind(provider).secretProblem(secret, mode);
  return reason ? { code: "secret_malformed", secretName, reason } : null;
}

function secretOf(services: Services, connection: Connection): string {
  const problem = secretProblem(services, connection);
  if (problem) throw new ProviderProblem(problem);
  return providerSecret(services, connection.secretName) ?? "";
}

async function open(services: Services, connection: Connection): Promise<Provider> {
  return providerKind(connection.provider).open(connection, secretOf(services, connection), services);
}

function fingerprintOf(services: Services, connection: Connection): string {
  return digestOf(connection.id, secretOf(services, connection));
}

async function probe(services: Services, connection: Connection): Promise<KeyFacts> {
  const secretFingerprint = fingerprintOf(services, connection);
  const missing = (await (await open(services, connection)).findMissingPermissions?.()) ?? [];
  const isStillBarred =
    secretFingerprint === connection.secretFingerprint && connection.missingPermissions.includes(SENDING);
  return { secretFingerprint, missingPermissions: isStillBarred ? [...missing, SENDING] : missing };
}

/** Asks the provider afresh, whatever passed before, and stores nothing. */
export async function checkKey(services: Services, connection: Connection): Promise<KeyFacts> {
  await (await open(services, connection)).verifyAccount();
  return probe(services, connection);
}

/** The account that the secret belongs to, whatever account the connection names. Null if the provider cannot say. */
export async function accountOfKey(services: Services, connection: Connection): Promise<string | null> {
  return (await (await open(services, connection)).readAccountId?.()) ?? null;
}

/** Null if the provider did not say. */
async function learnPermissions(services: Services, connection: Connection): Promise<KeyFacts | null> {
  try {
    const facts = await probe(services, connection);
    await services.ledger.run(recordHealth(connection, facts));
    return facts;
  } catch (error) {
    if (error instanceof ProviderProblem) return null;
    throw error;
  }
}

/** A secret that has not passed before must be the account's. What it may read never holds up its use. */
export async function openChecked(services: Services, connection: Connection): Promise<Provider> {
  const provider = await open(services, connection);
  if (fingerprintOf(services, connection) === connection.secretFingerprint) return provider;
  await provider.verifyAccount();
  const facts = await learnPermissions(services, connection);
  return open(services, { ...connection, missingPermissions: facts?.missingPermissions ?? [] });
}

/** True if the error needs a person and was not already recorded. */
async function noteProblem(services: Services, connection: Connection, error: unknown): Promise<boolean> {
  if (!(error instanceof ProviderProblem && error.needsPerson)) return false;
  if (JSON.stringify(error.problem) === JSON.stringify(connection.problem)) return false;
  await services.ledger.run(recordHealth(connection, { problem: error.problem }));
  return true;
}

/** Checks the key afresh, and stores what that shows. */
export async function recheckKey(services: Services, connection: Connection): Promise<void> {
  try {
    await services.ledger.run(recordHealth(connection, { ...(await checkKey(services, connection)), problem: null }));
  } catch (error) {
    await noteProblem(services, connection, error);
    throw error;
  }
}

/** The connection as it is now, in case its key has been given what it lacked. */
export async function withGrantedPermissions(services: Services, connection: Connection): Promise<Connection> {
  const isChecked = fingerprintOf(services, connection) === connection.secretFingerprint;
  if (!isChecked || connection.missingPermissions.length === 0) return connection;
  return { ...connection, ...(await learnPermissions(services, connection)) };
}

/** Reads from the provider, and keeps the connection's health up to date. */
export async function withProvider<Result>(
  services: Services,
  connection: Connection,
  read: (provider: Provider) => Promise<Result>,
): Promise<Result> {
  let provider: Provider | undefined;
  try {
    provider = await openChecked(services, connection);
    const result = await read(provider);
    if (connection.problem !== null) await services.ledger.run(recordHealth(connection, { problem: null }));
    return result;
  } catch (error) {
    // A permission may have been taken away. Once that is known, the next read can do without it.
    if ((await noteProblem(services, connection, error)) && provider) await learnPermissions(services, connection);
    throw error;
  }
}
