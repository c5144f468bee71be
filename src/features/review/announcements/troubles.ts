/** The troubles that belong to no one refund. Each has a key that stays the same for as long as it lasts. */
import type { AlertFacts } from "../../../core/alerts.ts";
import { covers, resetsAt, roomMinor } from "../../../core/policy/limits.ts";
import type { Connection, LimitUse, Workspace } from "../../../core/policy/policy.ts";
import { IMPORT_CEILING_BYTES, type Shortage } from "../../../core/storage.ts";
import { connectionTroubles } from "../connection-trouble.ts";
import type { Brief } from "../queries/announcements.ts";

export interface Keyed {
  key: string;
  facts: AlertFacts;
}

export function ofConnections(connections: Connection[]): Keyed[] {
  const inUse = connections.filter(({ archivedAt }) => archivedAt === null);
  return connectionTroubles(inUse).map(({ connection: { id, name }, problem, stillSends }) => ({
    key: `connection:${id}:${stillSends}`,
    // The provider's own words could quote anything, so they stay in the console.
    facts: { code: "connection", connectionId: id, name, problem: "said" in problem ? null : problem, stillSends },
  }));
}

/** This also speaks for the refunds that a pause holds. Set-aside work always pauses, so it is not announced twice. */
export function ofPauses({ pausedBy }: Workspace, sendsPaused: boolean, setAsideCount: number): Keyed[] {
  const troubles: Keyed[] = [];
  if (setAsideCount > 0) troubles.push({ key: "set_aside", facts: { code: "set_aside" } });
  else if (pausedBy !== null) troubles.push({ key: "paused:member", facts: { code: "paused", by: "member" } });
  if (sendsPaused) troubles.push({ key: "paused:deployment", facts: { code: "paused", by: "deployment" } });
  return troubles;
}

/** A limit is full when nothing is left of it, or too little for a waiting request. It is said once in each period. */
export function ofLimits(
  { timeZone }: Workspace,
  limits: LimitUse[],
  waiting: Brief[],
  holders: { id: string; name: string }[],
  now: number,
): Keyed[] {
  return limits.flatMap((use): Keyed[] => {
    const { heldMinor, spentMinor, ...limit } = use;
    const leftMinor = roomMinor(use);
    const isFull = leftMinor === 0 || waiting.some((refund) => covers(limit, refund) && refund.amountMinor > leftMinor);
    if (!isFull || heldMinor + spentMinor === 0) return [];
    const holder = holders.find(({ id }) => id === (limit.agentId ?? limit.connectionId))?.name ?? null;
    const key = `limit:${limit.id}:${limit.amountMinor}:${resetsAt(limit, timeZone, now)}`;
    return [{ key, facts: { code: "limit_full", limit, holder, leftMinor } }];
  });
}

/** Announced again when new payments stop too. */
export function ofStorage(shortage: Shortage | null): Keyed[] {
  if (!shortage) return [];
  const key = `storage:${shortage.store}:${shortage.bytes >= IMPORT_CEILING_BYTES.new_payments}`;
  return [{ key, facts: { code: "storage", shortage } }];
}
