import type { Connection } from "../../core/policy/policy.ts";
import type { Services } from "../services.ts";
import type { Job } from "./queries.ts";

export interface PageDone {
  /** Null when there are no more pages. */
  cursor: string | null;
  count: number;
  /** The currency of each payment that was left out because the connection does not allow it. */
  skipped?: string[];
  /** The provider's id of each payment that could not be read or stored. */
  leftOut?: string[];
}

/** Does one page. It must be safe to do the same page twice. */
export type JobPage = (services: Services, connection: Connection, job: Job) => Promise<PageDone>;
