import { counted, figure } from "../../core/english.ts";
import { jobProblemWords } from "../../core/job-problem.ts";
import type { Job } from "../../platform/jobs/queries.ts";
import { Badge, Row } from "../ui/blocks.tsx";
import { Time } from "../ui/text.tsx";

function skippedWords({ skipped }: Job): string | null {
  const counts = Object.entries(skipped ?? {}).sort();
  if (counts.length === 0) return null;
  const list = counts.map(([currency, count]) => `${figure(count)} in ${currency.toUpperCase()}`).join(", ");
  return `Skipped: ${list}. Add a currency under Settings to import its payments.`;
}

function leftOutWords({ leftOut }: Job): string | null {
  if (!leftOut) return null;
  const { count, ids } = leftOut;
  const named = ids.length === 0 ? "" : `: ${count > ids.length ? "among them " : ""}${ids.join(", ")}`;
  return `Left out ${counted(count, "payment")} that could not be read or stored${named}.`;
}

function JobBadge({ dueAt, problem, leftOut }: Job) {
  if (dueAt === null) return <Badge tone={leftOut ? "warn" : "good"}>Finished</Badge>;
  if (!problem) return <Badge tone="info">Running</Badge>;
  return <Badge tone="warn">{problem.code === "storage_low" ? "Waiting for storage" : "Retrying"}</Badge>;
}

/** `things` says what was done to the payments: "imported". */
export function JobRow({ job, title, things }: { job: Job; title: string; things: string }) {
  const done = `${counted(job.count, "payment")} ${things}.`;
  return (
    <Row
      title={title}
      aside={<JobBadge {...job} />}
      detail={[done, skippedWords(job), leftOutWords(job), job.problem && jobProblemWords(job.problem)]
        .filter(Boolean)
        .join(" ")}
      note={<Time at={job.updatedAt} />}
    />
  );
}
