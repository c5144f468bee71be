/** A journal that has adopted a ledger learns which refunds were sent before its time, and their objects drop their notes. */
import pMap from "p-map";
import type { JobPage } from "../../../platform/jobs/job.ts";
import { OPEN_CONNECTIONS } from "../../../platform/services.ts";
import { listClaims } from "../queries/due.ts";

const PAGE_SIZE = 200;

export const handOverPage: JobPage = async (services, connection, { to, cursor }) => {
  const after = cursor === null ? { at: 0, id: "" } : JSON.parse(cursor);
  const page = await services.ledger.run(listClaims(connection.id, after, to, PAGE_SIZE));
  const sent = page.filter(({ attempt }) => attempt > 0);
  await services.journal().rememberClaims(sent.map(({ id, attempt }) => ({ refundId: id, attempt })));
  await pMap(page, ({ id }) => services.refundObject(id).handOver(), { concurrency: OPEN_CONNECTIONS });
  const last = page[PAGE_SIZE - 1];
  return { cursor: last ? JSON.stringify({ at: last.createdAt, id: last.id }) : null, count: sent.length };
};
