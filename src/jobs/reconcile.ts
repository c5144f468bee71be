/** After a restore: first every refund that could still be sent is checked, then every refund that the provider has of ours. */
import pMap from "p-map";
import { isRefundId } from "../core/ids.ts";
import type { Connection } from "../core/policy.ts";
import type { Job } from "../ledger/jobs.ts";
import { listProviderFacts, listSendableIds } from "../ledger/upkeep.ts";
import { withProvider } from "../payments/connect.ts";
import { tell, workOnRefund } from "../refunds/consumer.ts";
import { OPEN_CONNECTIONS, type Services } from "../services.ts";
import type { JobPage, PageDone } from "./job.ts";

const PAGE_SIZE = 100;
const AT_PROVIDER = "provider:";

async function recheckSendable(services: Services, connection: Connection, afterId: string): Promise<PageDone> {
  const ids = await services.ledger.run(listSendableIds(connection.id, afterId, PAGE_SIZE));
  await pMap(ids, (id) => tell(services, id, { type: "reconcile" }), { concurrency: OPEN_CONNECTIONS });
  return { cursor: ids[PAGE_SIZE - 1] ?? AT_PROVIDER, count: ids.length };
}

async function rebuildSent(
  services: Services,
  connection: Connection,
  job: Job,
  cursor: string | null,
): Promise<PageDone> {
  const page = await withProvider(services, connection, async (provider) =>
    provider.listRefunds?.({ from: job.from, to: job.to, cursor }),
  );
  if (!page) return { cursor: null, count: 0 };

  const ours = page.items.flatMap(({ refundId, status }) =>
    refundId && isRefundId(refundId) ? [{ refundId, status }] : [],
  );
  const known = await services.ledger.run(listProviderFacts(ours.map(({ refundId }) => refundId)));
  const differing = ours.filter(({ refundId, status }) => known.get(refundId)?.providerStatus !== status);
  await pMap(differing, ({ refundId }) => workOnRefund(services, { refundId, cued: true }), {
    concurrency: OPEN_CONNECTIONS,
  });
  return { cursor: page.cursor && AT_PROVIDER + page.cursor, count: ours.length };
}

export const reconcilePage: JobPage = (services, connection, job) =>
  job.cursor?.startsWith(AT_PROVIDER)
    ? rebuildSent(services, connection, job, job.cursor.slice(AT_PROVIDER.length) || null)
    : recheckSendable(services, connection, job.cursor ?? "");
