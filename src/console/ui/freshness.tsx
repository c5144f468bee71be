/** How fresh the figures are, where the provider sends no news of the refunds that are made in its dashboard. */
import { jobProblemWords } from "../../core/job-problem.ts";
import type { Connection } from "../../core/policy/policy.ts";
import type { Job } from "../../platform/jobs/queries.ts";
import { providerKind } from "../../providers/registry.ts";
import { Banner } from "./blocks.tsx";
import { Time } from "./text.tsx";

/** `paidAt` is given on a payment's page, since a check does not cover every payment. */
export function Freshness({ connection, jobs, paidAt }: { connection: Connection; jobs: Job[]; paidAt?: number }) {
  const job = jobs.find(({ connectionId, kind }) => connectionId === connection.id && kind === "recheck");
  if (!job || (paidAt !== undefined && (paidAt < job.from || paidAt > job.to))) return null;
  const subject = `${connection.name}: refunds made in ${providerKind(connection.provider).label}'s dashboard`;
  if (job.dueAt === null) {
    return (
      <p class="hint">
        {subject} were last looked for on <Time at={job.to} />. Later ones may be missing, and those of terminal
        payments are not reported.
      </p>
    );
  }
  return (
    <Banner tone={job.problem ? "warn" : "info"}>
      {subject} may be missing: the check that began on <Time at={job.to} /> has not finished.{" "}
      {job.problem && jobProblemWords(job.problem)}
    </Banner>
  );
}
