/**
 * Tells the journal of sends that were made before its time, so that no restore can lead to one being made again.
 *
 * Format 1 had no journal: each refund's object kept a note of its last send. An object hands its note over before
 * any command, and before its payment is erased, since the note holds personal data. A journal that adopts a ledger
 * also starts a job, which gives it the attempts that the ledger shows and visits the objects that nobody calls.
 */
import { and, eq, lte, sql } from "drizzle-orm";
import pMap from "p-map";
import { insertFrom } from "../../../platform/database/fragments.ts";
import { orm, type Query, query } from "../../../platform/database/ledger.ts";
import type { Position } from "../../../platform/database/paging.ts";
import { connections, jobs, refunds } from "../../../platform/database/schema.ts";
import type { JobPage } from "../../../platform/jobs/job.ts";
import { UNSTARTED } from "../../../platform/jobs/queries.ts";
import { OPEN_CONNECTIONS, type Services } from "../../../platform/services.ts";

const PAGE_SIZE = 200;

export interface SendNote {
  read(): { refund: { sending: { attempt: number } } } | undefined;
  erase(): Promise<void>;
}

export function sendNoteIn(storage: DurableObjectStorage): SendNote {
  return { read: () => storage.kv.get("sendNote"), erase: () => storage.deleteAll() };
}

/** Gives the attempt that the note told of, or 0 if there is no note. It is erased only once the journal has it. */
export async function handOverNote(services: Services, refundId: string, note: SendNote): Promise<number> {
  const attempt = note.read()?.refund.sending.attempt;
  if (attempt === undefined) return 0;
  await services.journal().rememberClaims([{ refundId, attempt }]);
  await note.erase();
  return attempt;
}

/** Starts the job for every connection that has refunds. */
export function startHandOver(now: number): Query {
  const fresh = { ...UNSTARTED, from: 0, to: now, dueAt: now, updatedAt: now };
  const withRefunds = sql`from ${connections} where exists (select 1 from ${refunds} where ${refunds.connectionId} = ${connections.id})`;
  return query(
    insertFrom(jobs, { ...fresh, connectionId: connections.id, kind: "hand_over" }, withRefunds).onConflictDoUpdate({
      target: [jobs.connectionId, jobs.kind],
      set: fresh,
    }),
  );
}

/** One page, oldest first. */
function listAttempts(
  connectionId: string,
  after: Position,
  until: number,
): Query<{ id: string; createdAt: number; attempt: number }[]> {
  const { id, createdAt } = refunds;
  const isAfter = sql`(${createdAt}, ${id}) > (${after.at}, ${after.id})`;
  return query(
    orm
      .select({ id, createdAt, attempt: sql<number>`${refunds.sending} ->> 'attempt'` })
      .from(refunds)
      .where(and(eq(refunds.connectionId, connectionId), isAfter, lte(createdAt, until)))
      .orderBy(createdAt, id)
      .limit(PAGE_SIZE),
  );
}

export const handOverPage: JobPage = async (services, connection, { to, cursor }) => {
  const after = cursor === null ? { at: 0, id: "" } : JSON.parse(cursor);
  const page = await services.ledger.run(listAttempts(connection.id, after, to));
  const sent = page.filter(({ attempt }) => attempt > 0);
  await services.journal().rememberClaims(sent.map(({ id, attempt }) => ({ refundId: id, attempt })));
  await pMap(page, ({ id }) => services.refundObject(id).handOver(), { concurrency: OPEN_CONNECTIONS });
  const last = page[PAGE_SIZE - 1];
  return { cursor: last ? JSON.stringify({ at: last.createdAt, id: last.id }) : null, count: sent.length };
};
