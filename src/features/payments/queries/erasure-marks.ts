/** The marks that an erasure leaves, by which a payment that arrives later is stored erased. */
import { and, eq, sql } from "drizzle-orm";
import type { Workspace } from "../../../core/policy/policy.ts";
import { inList, subquery } from "../../../platform/database/fragments.ts";
import { first, orm, prepared, type Query, type Slots } from "../../../platform/database/ledger.ts";
import { rowsOf } from "../../../platform/database/packed-rows.ts";
import { erasureMarks, formerSalts, workspaces } from "../../../platform/database/schema.ts";

export interface Erasable {
  id: string;
  workspaceId: string;
  refunds: { id: string }[];
}

export interface Marking extends Pick<Workspace, "salt" | "policyVersion"> {
  hasMarks: number;
  formerSalts: { salt: string }[];
}

const selectMarking = prepared(({ id, workspaceId }: Slots<{ id: string; workspaceId: string }>) => {
  const hasMarks = subquery<number>(
    sql`exists (select 1 from ${erasureMarks} where ${erasureMarks.connectionId} = ${id})`,
  );
  const former = rowsOf<{ salt: string }>(
    { salt: formerSalts.salt },
    sql`from ${formerSalts} where ${formerSalts.connectionId} = ${id}`,
  );
  return orm
    .select({
      salt: workspaces.salt,
      policyVersion: workspaces.policyVersion,
      hasMarks: hasMarks.as("has_marks"),
      formerSalts: former.as("former_salts"),
    })
    .from(workspaces)
    .where(eq(workspaces.id, workspaceId));
});

export function readMarking(connection: { id: string; workspaceId: string }): Query<Marking | null> {
  return first(selectMarking(connection));
}

export const listMarks = prepared(({ connectionId, hashes }: Slots<{ connectionId: string; hashes: string[] }>) =>
  orm
    .select()
    .from(erasureMarks)
    .where(and(eq(erasureMarks.connectionId, connectionId), inList(erasureMarks.hash, hashes))),
);
