import type { Connection } from "../core/policy.ts";
import type { Job } from "../ledger/jobs.ts";
import type { Services } from "../services.ts";

export interface PageDone {
  /** Null when there are no more pages. */
  cursor: string | null;
  count: number;
}

/** Does one page. It must be safe to do the same page twice. */
export type JobPage = (services: Services, connection: Connection, job: Job) => Promise<PageDone>;
