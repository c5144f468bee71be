import * as z from "zod";
import { connectionIdFor } from "../../../core/ids.ts";
import type { Connection, TransferTerms } from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import { DAY_MS, isoTime } from "../../../core/time/calendar.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { wakeJobs } from "../../../platform/jobs/wake.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import {
  checkCurrency,
  commitChange,
  ensureNameIsFree,
  ensureRoom,
  isSame,
  name,
  secretNamed,
} from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { connectionOf, connectionsInScope, invalid, operation } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { type ProviderKind, ProviderProblem } from "../../../providers/provider.ts";
import { providerKind, providerNames } from "../../../providers/registry.ts";
import {
  accountOfKey,
  checkKey,
  type KeyFacts,
  PROVIDER_SECRET_NAME,
  providerSecret,
  recheckKey,
} from "../../payments/connect.ts";
import { lacking, lackOf } from "../../payments/health.ts";
import { findConnection, listConnectionsTo, recordHealth } from "../../payments/queries/connections.ts";
import { wakeRefunds } from "../../refunds/jobs/sweeper.ts";
import { hastenHeldUp } from "../../refunds/queries/due.ts";
import { cancelWithdrawn } from "../withdrawal.ts";
import { historyImportOf, importsFromFor, loadSkipped, scopeField } from "./scope.ts";

/** A list of payments costs one statement for each. */
export const MAX_CONNECTIONS = 20;

export const DEFAULT_IMPORT_DAYS = 90;

const secretName = secretNamed("PROVIDER_", PROVIDER_SECRET_NAME);
const accountId = fields
  .text(100)
  .pipe(z.string().regex(/^[\w.@+-]+$/, { error: "must be an account's id, with no spaces." }));

const changeable = {
  name,
  secretName,
  webhookSecretName: secretName.optional(),
  currencies: z.array(fields.currency, { error: "must list currency codes, such as usd, eur." }).max(200),
  orderIdKey: fields.text(40).optional(),
  transfers: fields.text(40).optional(),
};
const CHANGEABLE_FIELDS = [
  "name",
  "secretName",
  "webhookSecretName",
  "currencies",
  "orderIdKey",
  "transferTerms",
] as const;

function chosenTerms({ marketplace }: ProviderKind, chosen: string | undefined): TransferTerms | null {
  if (!marketplace || chosen === undefined) return null;
  const choice = marketplace.choices.find(({ name }) => name === chosen);
  if (!choice) throw invalid("transfers", `must be one of: ${marketplace.choices.map(({ name }) => name).join(", ")}.`);
  return choice.terms;
}

function settingsFrom(
  kind: ProviderKind,
  input: z.output<z.ZodObject<typeof changeable>>,
): Pick<Connection, (typeof CHANGEABLE_FIELDS)[number]> {
  const currencies = [...new Set(input.currencies)];
  if (currencies.length === 0) throw invalid("currencies", "must list at least one code.");
  for (const currency of currencies) {
    checkCurrency("currencies", currency);
    if (kind.currencies?.includes(currency) === false)
      throw invalid("currencies", `can only be ${kind.currencies.join(", ")} on ${kind.label}.`);
  }
  return {
    name: input.name,
    secretName: input.secretName,
    webhookSecretName: kind.webhooks ? (input.webhookSecretName ?? `${input.secretName}_WEBHOOK`) : null,
    currencies,
    orderIdKey: input.orderIdKey ?? "order_id",
    transferTerms: chosenTerms(kind, input.transfers),
  };
}

/** Where the account cannot be verified, two labels for one credential would make each payment refundable twice. */
async function refuseDuplicate(services: Services, { id, provider, secretName }: Connection): Promise<void> {
  const secret = providerSecret(services, secretName);
  if (providerKind(provider).canVerifyAccount || secret === null) return;
  const others = await services.ledger.run(listConnectionsTo(provider));
  if (others.some((other) => other.id !== id && providerSecret(services, other.secretName) === secret)) {
    throw invalid("secretName", "holds a credential that another connection already uses.");
  }
}

function refuseKey(error: unknown): never {
  if (!(error instanceof ProviderProblem && error.needsPerson)) throw error;
  throw new Refused("invalid_request", `${error.message} Nothing was saved.`, { field: "secretName" });
}

/** Asks the provider afresh, whatever passed before. */
async function verified(services: Services, connection: Connection): Promise<KeyFacts & { problem: null }> {
  await refuseDuplicate(services, connection);
  try {
    const facts = await checkKey(services, connection);
    const needed = lacking({ ...connection, ...facts }, "to_send", "to_save");
    if (needed.length > 0) throw new ProviderProblem(lackOf(needed));
    return { ...facts, problem: null };
  } catch (error) {
    return refuseKey(error);
  }
}

function whyTaken(holder: Connection, workspaceId: string): string {
  if (holder.deletedAt !== null) return "is still being deleted, with its payments. Try again in a while.";
  const taken = `is already connected in ${holder.mode} mode`;
  if (holder.workspaceId !== workspaceId)
    return `${taken}. An account belongs to one workspace, and leaves it only if its connection is deleted there.`;
  return `${taken}, as "${holder.name}".${holder.archivedAt === null ? "" : " That is archived: restore it instead."}`;
}

export const addConnection = operation({
  allow: ["owner"],
  input: {
    provider: fields.choice(providerNames()),
    /** If it is left out, the key says whose it is. */
    accountId: accountId.optional(),
    /** How much history a whole account begins with. */
    importDays: fields.integer(0, 365).default(DEFAULT_IMPORT_DAYS),
    connectedAccountId: accountId.optional(),
    scope: scopeField,
    ...changeable,
  },
  async run(services, actor, input): Promise<Connection> {
    const { provider, connectedAccountId, scope } = input;
    const kind = providerKind(provider);
    const { id: workspaceId, mode } = actor.workspace;
    if (actor.workspace.archivedAt !== null)
      throw new Refused("wrong_status", "This workspace is archived or deleted, so it takes no new connection.");
    if (connectedAccountId && !kind.marketplace)
      throw invalid("connectedAccountId", `does not apply to ${kind.label}.`);

    const settings = settingsFrom(kind, input);
    const now = services.now();
    const historyFrom = scope === "account" && input.importDays > 0 ? now - input.importDays * DAY_MS : null;
    const unnamed: Connection = {
      id: "",
      accountId: "",
      platformAccountId: null,
      workspaceId,
      mode,
      provider,
      scope,
      ...settings,
      secretFingerprint: null,
      problem: null,
      missingPermissions: [],
      cancelsSubscriptions: false,
      creditNotes: null,
      lastWebhookAt: null,
      webhookRefusedAt: null,
      importsFrom: historyFrom ?? importsFromFor({ provider, scope }, now),
      archivedAt: null,
      deletedAt: null,
    };
    const keyAccountId = input.accountId ?? (await accountOfKey(services, unnamed).catch(refuseKey));
    if (keyAccountId === null)
      throw invalid("accountId", `is needed, because ${kind.label} does not say whose key it is.`);

    const account = {
      accountId: connectedAccountId ?? keyAccountId,
      platformAccountId: connectedAccountId ? keyAccountId : null,
    };
    const chosen = { provider, ...account, scope, ...settings };
    const id = connectionIdFor(provider, account.accountId, mode);
    const holder = await services.ledger.run(findConnection(id));
    // The second of two presses finds what the first one made.
    if (holder && isSame(holder, { ...holder, ...chosen, workspaceId, archivedAt: null })) return holder;
    if (holder && input.accountId) throw invalid("accountId", whyTaken(holder, workspaceId));
    if (holder) {
      const words = `The account ${account.accountId} ${whyTaken(holder, workspaceId)}`;
      throw new Refused("invalid_request", words, { field: "secretName" });
    }
    ensureRoom(actor.connections, MAX_CONNECTIONS, "connections");
    const unchecked = { ...unnamed, id, ...account };
    const connection = { ...unchecked, ...(await verified(services, unchecked)) };
    ensureNameIsFree(connectionsInScope(actor), chosen.name, "a connection");
    const importing: Write[] =
      historyFrom === null ? [] : [["startJob", historyImportOf(connection), { from: historyFrom, to: now }, now]];
    await commitChange(services, actor, {
      action: { code: "connection_added", connectionId: id, name: chosen.name },
      after: { ...chosen, ...(historyFrom !== null && { importsFrom: isoTime(historyFrom) }) },
      guards: [["connectionIsNew", { id }]],
      writes: [["insertConnection", connection], ...importing],
    });
    if (importing.length > 0) await wakeJobs(services, [historyImportOf(connection)]);
    return connection;
  },
});

export const saveConnection = operation({
  allow: ["owner"],
  input: { connectionId: fields.text(60), ...changeable },
  async run(services, actor, input): Promise<void> {
    const connection = connectionOf(actor, input.connectionId);
    const after = settingsFrom(providerKind(connection.provider), input);
    const before = pick(connection, CHANGEABLE_FIELDS);
    ensureNameIsFree(connectionsInScope(actor), after.name, "a connection", connection.name);
    const health = await verified(services, { ...connection, ...after });
    // Nothing will be committed, but the key has been checked.
    if (isSame(before, after)) await services.ledger.run(recordHealth(connection, health));
    const hasNewCurrency = after.currencies.some((currency) => !before.currencies.includes(currency));
    const loading = hasNewCurrency && connection.scope === "account" ? [await loadSkipped(services, connection)] : [];
    await commitChange(services, actor, {
      action: { code: "connection_changed", connectionId: connection.id, name: connection.name },
      before,
      after,
      writes: [["updateConnection", connection.id, { ...after, ...health }], ...loading],
    });
    const dropped = before.currencies.filter((currency) => !after.currencies.includes(currency));
    await cancelWithdrawn(services, { connectionIds: [connection.id], currencies: dropped });
    if (loading.length > 0) await wakeJobs(services, [historyImportOf(connection)]);
    await wakeRefunds(services, await services.ledger.run(hastenHeldUp([connection.id], services.now())));
  },
});

export const checkConnection = operation({
  allow: ["admin"],
  input: { connectionId: fields.text(60) },
  async run(services, actor, { connectionId }): Promise<void> {
    await recheckKey(services, connectionOf(actor, connectionId));
    await wakeRefunds(services, await services.ledger.run(hastenHeldUp([connectionId], services.now())));
  },
});
