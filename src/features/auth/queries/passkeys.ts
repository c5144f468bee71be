import { and, eq, isNull, lt, lte, type SQL, sql } from "drizzle-orm";
import type { AuditAction } from "../../../core/audit-actions.ts";
import { CONFIRM_WITHIN_MS, type Passkey, type PasskeyUse } from "../../../core/passkeys.ts";
import { DAY_MS } from "../../../core/time/calendar.ts";
import { logInEveryWorkspace } from "../../../platform/database/audit.ts";
import { inList } from "../../../platform/database/fragments.ts";
import { condition } from "../../../platform/database/guards.ts";
import { first, orm, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { members, passkeys, spentNonces, workspaces } from "../../../platform/database/schema.ts";

/** Those that have not been removed, oldest first. With no list of people, everyone's. */
export function listPasskeys(emails?: readonly string[]): Query<Passkey[]> {
  const where = and(emails && inList(passkeys.email, emails), isNull(passkeys.removedAt));
  return query(orm.select().from(passkeys).where(where).orderBy(passkeys.createdAt));
}

export function findPasskey(fingerprint: string): Query<Passkey | null> {
  return first(query(orm.select().from(passkeys).where(eq(passkeys.fingerprint, fingerprint))));
}

const isUnconfirmed = and(isNull(passkeys.confirmedAt), isNull(passkeys.removedAt));

export const passkeyCanBeAdded = condition(
  ({ email, fingerprint, at, most }: Slots<{ email: string; fingerprint: string; at: number; most: number }>) => {
    const hasLapsed = sql`${isUnconfirmed} and ${passkeys.createdAt} <= ${at} - ${CONFIRM_WITHIN_MS}`;
    return sql`not exists (select 1 from ${passkeys} where ${passkeys.fingerprint} = ${fingerprint} and not (${hasLapsed}))
      and (select count(*) from ${passkeys}
        where ${passkeys.email} = ${email} and ${passkeys.removedAt} is null and not (${hasLapsed})) < ${most}`;
  },
);

/** Also forgets the holder's lapsed ones. */
export function insertPasskey(passkey: Passkey): Query[] {
  const hasLapsed = and(isUnconfirmed, lte(passkeys.createdAt, passkey.createdAt - CONFIRM_WITHIN_MS));
  return [
    query(orm.delete(passkeys).where(and(eq(passkeys.email, passkey.email), hasLapsed))),
    query(orm.insert(passkeys).values(passkey)),
  ];
}

export const passkeyIsAsRead = condition(
  ({ fingerprint, confirmedAt }: Slots<Pick<Passkey, "fingerprint" | "confirmedAt">>) =>
    sql`exists (select 1 from ${passkeys} where ${passkeys.fingerprint} = ${fingerprint}
      and ${passkeys.confirmedAt} is ${confirmedAt} and ${passkeys.removedAt} is null)`,
);

export function updatePasskey(
  fingerprint: string,
  changes: Partial<Pick<Passkey, "confirmedAt" | "confirmedBy" | "removedAt">>,
): Query {
  return query(orm.update(passkeys).set(changes).where(eq(passkeys.fingerprint, fingerprint)));
}

export interface PasskeyChange {
  at: number;
  actor: string;
  action: Extract<AuditAction, { code: "passkey_edited" }>;
  /** An owner has no member's row, and belongs to every workspace. */
  holderIsOwner: boolean;
}

/** In each of the holder's workspaces. */
export function logPasskeyChange({ at, actor, action, holderIsOwner }: PasskeyChange): Query {
  const isTheirs: SQL = sql`${workspaces.id} in (select ${members.workspaceId} from ${members} where ${members.email} = ${action.email})`;
  return logInEveryWorkspace(at, actor, action, null, holderIsOwner ? undefined : isTheirs);
}

/** The passkey has not been removed, and no other HTTP request has used the nonce. */
export const passkeyUseHolds = condition(
  ({ fingerprint, nonce, useId }: Slots<PasskeyUse>) => sql`exists (select 1 from ${passkeys}
      where ${passkeys.fingerprint} = ${fingerprint} and ${passkeys.confirmedAt} is not null and ${passkeys.removedAt} is null)
    and not exists (select 1 from ${spentNonces} where ${spentNonces.nonce} = ${nonce} and ${spentNonces.useId} <> ${useId})`,
);

/** A nonce expires within minutes, so those of a day ago can be forgotten. */
export function spendNonce({ nonce, useId, at }: PasskeyUse): Query[] {
  return [
    query(orm.delete(spentNonces).where(lt(spentNonces.at, at - DAY_MS))),
    query(orm.insert(spentNonces).values({ nonce, useId, at }).onConflictDoNothing()),
  ];
}
