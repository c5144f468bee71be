/** Indexes the payments that an older release stored. Automatic approvals and erasures wait until none is left. */
import { commitWrites } from "../../../platform/journal/commit.ts";
import type { Services } from "../../../platform/services.ts";
import { listConnections } from "../queries/connections.ts";
import { listUnindexed } from "../queries/unindexed.ts";
import { saveAgain } from "../record.ts";

const PAGES_PER_RUN = 20;

/** False if some may be left for the next run. */
export async function reindexPayments(services: Services): Promise<boolean> {
  for (let pages = 0; pages < PAGES_PER_RUN; pages++) {
    const page = await services.ledger.run(listUnindexed({}));
    if (page.length === 0) return true;
    const unlisted = page.filter(({ hasTermList }) => !hasTermList).map(({ id }) => id);
    if (unlisted.length > 0) await commitWrites(services, [["listStrayTerms", { ids: unlisted }]]);
    const byConnection = Map.groupBy(page, ({ connectionId }) => connectionId);
    let saved = 0;
    for (const connection of await services.ledger.run(listConnections([...byConnection.keys()]))) {
      const ids = (byConnection.get(connection.id) ?? []).map(({ id }) => id);
      saved += await saveAgain(services, connection, ids);
    }
    // The payments of a connection that is being deleted are not saved, and will soon be gone.
    if (saved === 0) return false;
    services.log({ event: "payments.reindexed", count: saved });
  }
  return false;
}
