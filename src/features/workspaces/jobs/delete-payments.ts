/** Empties a connection that was deleted, and then frees its provider account to be connected again. */

import type { JobPage } from "../../../platform/jobs/job.ts";
import { commit } from "../../../platform/journal/commit.ts";
import type { Entry, Write } from "../../../platform/journal/entry.ts";
import { ERASURE_CHUNK } from "../../privacy/queries/erasable.ts";
import { type Deletion, listSomePayments } from "../queries/deletion.ts";

/** Deleted payments are gone, so each page starts from the beginning and the cursor holds no position. */
const MORE = "more";

function entryFor(deletion: Deletion, page: { id: string; erasedAt: number | null }[], at: number): Entry {
  const { workspaceId, connectionId } = deletion;
  if (page.length === 0)
    return { guards: [["hasNoPayments", { connectionId }]], writes: [["deleteConnection", deletion]] };
  const ids = page.map(({ id }) => id);
  const erased = page.filter(({ erasedAt }) => erasedAt !== null).map(({ id }) => id);
  // No customer's mark covers a payment that was erased by its age, or that had no address.
  const marks: Write[] =
    erased.length > 0 ? [["markErased", { connectionIds: [connectionId], hashes: erased, at }]] : [];
  return {
    guards: [["noneIsErased", { ids: ids.filter((id) => !erased.includes(id)) }]],
    // Erasing them first also takes their details out of the journal and the log of refusals.
    writes: [...marks, ["erasePayments", { workspaceId, ids, at }], ["deletePayments", ids]],
  };
}

export const deletionPage: JobPage = async (services, { id: connectionId, workspaceId, deletedAt }) => {
  if (deletedAt === null) return { cursor: null, count: 0 };
  const deletion = { workspaceId, connectionId, at: deletedAt };
  const page = await services.ledger.run(listSomePayments(connectionId, ERASURE_CHUNK));
  const { guards, writes } = entryFor(deletion, page, services.now());
  const verdict = await commit(services, {
    guards: [["deletionGoesOn", deletion], ...guards],
    writes,
    isBackground: true,
  });
  if (verdict.outcome !== "committed") return { cursor: MORE, count: 0 };
  return { cursor: page.length > 0 ? MORE : null, count: page.length };
};
