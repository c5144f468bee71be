import { eq, sql } from "drizzle-orm";
import { orm, type Query, query } from "../../../platform/database/ledger.ts";
import { connections, payments } from "../../../platform/database/schema.ts";

/** One step into an index for each currency of each connection, however many payments there are. */
export function listPaidCurrencies(workspaceId: string): Query<{ id: string; paidIn: string[] }[]> {
  const paidIn = sql`(select json_group_array(allowed.value) from json_each(connections.currencies) allowed
    where exists (select 1 from ${payments} paid where paid.connection_id = connections.id and paid.currency = allowed.value))`;
  return query(
    orm
      .select({ id: connections.id, paidIn: paidIn.mapWith(connections.currencies).as("paid_in") })
      .from(connections)
      .where(eq(connections.workspaceId, workspaceId)),
  );
}
