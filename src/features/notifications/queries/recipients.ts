/** Who can be told, who has asked not to be, and who cannot be reached. */
import { and, eq, exists, inArray, not, or, sql } from "drizzle-orm";
import type { Channel } from "../../../core/notifications.ts";
import { MINUTE_MS } from "../../../core/time/calendar.ts";
import { inList } from "../../../platform/database/fragments.ts";
import { first, mapQuery, orm, prepared, type Query, query, type Slots } from "../../../platform/database/ledger.ts";
import { channelFailures, channels, emailOptOuts, members } from "../../../platform/database/schema.ts";

/** A shorter outage is covered by retries, and nobody need be disturbed. */
const BRIEF_OUTAGE_MS = 3 * MINUTE_MS;

export function listEmailOptOuts(workspaceId: string): Query<string[]> {
  const rows = orm.select().from(emailOptOuts).where(eq(emailOptOuts.workspaceId, workspaceId));
  return mapQuery(query(rows), (found) => found.map(({ email }) => email));
}

export function setEmailOptOut(workspaceId: string, email: string, isOff: boolean): Query {
  if (isOff) return query(orm.insert(emailOptOuts).values({ workspaceId, email }).onConflictDoNothing());
  return query(
    orm.delete(emailOptOuts).where(and(eq(emailOptOuts.workspaceId, workspaceId), eq(emailOptOuts.email, email))),
  );
}

export function recordChannelFailure(failure: typeof channelFailures.$inferSelect): Query {
  const { since, isLasting, targetId } = channelFailures;
  const hasLasted = sql`${isLasting} or excluded.is_lasting or excluded.since - ${since} >= ${BRIEF_OUTAGE_MS}`;
  return query(
    orm
      .insert(channelFailures)
      .values(failure)
      .onConflictDoUpdate({ target: targetId, set: { problem: failure.problem, isLasting: hasLasted } }),
  );
}

export const clearChannelFailure = prepared(({ targetId }: Slots<{ targetId: string }>) =>
  orm.delete(channelFailures).where(eq(channelFailures.targetId, targetId)),
);

export function findChannelFailure(targetId: string): Query<typeof channelFailures.$inferSelect | null> {
  return first(query(orm.select().from(channelFailures).where(eq(channelFailures.targetId, targetId))));
}

export interface FailingChannel {
  id: string;
  name: string;
  kind: Channel["kind"] | "email";
  /** Stays the same until it works again. */
  since: number;
  problem: string;
  /** Whose e-mail is failing. */
  recipients: string[];
}

/** All failing e-mail is one entry, since one cause usually stops everyone's. */
export function listFailingChannels(
  workspaceId: string,
  { emailFrom, ownerEmails }: { emailFrom: string | null; ownerEmails: string[] },
): Query<FailingChannel[]> {
  const { targetId, recipient, since, problem, isLasting } = channelFailures;
  const memberEmails = orm.select({ email: members.email }).from(members).where(eq(members.workspaceId, workspaceId));
  const optOut = orm
    .select({ email: emailOptOuts.email })
    .from(emailOptOuts)
    .where(and(eq(emailOptOuts.workspaceId, workspaceId), eq(emailOptOuts.email, recipient)));
  const wantsEmail = and(or(inList(recipient, ownerEmails), inArray(recipient, memberEmails)), not(exists(optOut)));
  const rows = orm
    .select({ id: targetId, recipient, since, problem, name: channels.name, kind: channels.kind })
    .from(channelFailures)
    .leftJoin(channels, eq(channels.id, targetId))
    .where(and(isLasting, or(eq(channels.workspaceId, workspaceId), emailFrom === null ? undefined : wantsEmail)))
    .orderBy(since);
  return mapQuery(query(rows), (failures) => {
    const failing = failures.flatMap(({ id, name, kind, since, problem }): FailingChannel[] =>
      name === null || kind === null ? [] : [{ id, name, kind, since, problem, recipients: [] }],
    );
    const oldest = failures.find((failure) => failure.recipient !== null);
    if (!oldest) return failing;
    const recipients = failures.flatMap((failure) => failure.recipient ?? []);
    return [
      ...failing,
      { id: "email", name: "E-mail", kind: "email", since: oldest.since, problem: oldest.problem, recipients },
    ];
  });
}
