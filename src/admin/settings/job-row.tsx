import { counted, figure } from "../../core/english.ts";
import type { Job } from "../../ledger/jobs.ts";
import { Badge, Row } from "../ui/blocks.tsx";
import { Time } from "../ui/text.tsx";

function skippedWords({ skipped }: Job): string | null {
  const counts = Object.entries(skipped ?? {}).sort();
  if (counts.length === 0) return null;
  const list = counts.map(([currency, count]) => `${figure(count)} in ${currency.toUpperCase()}`).join(", ");
  return `Skipped: ${list}. Add a currency under Settings to load its payments.`;
}

/** `things` says what was done to the payments: "loaded". */
export function JobRow({ job, title, things }: { job: Job; title: string; things: string }) {
  const running = job.problem ? <Badge tone="warn">Retrying</Badge> : <Badge tone="info">Running</Badge>;
  const done = `${counted(job.count, "payment")} ${things}.`;
  return (
    <Row
      title={title}
      aside={job.dueAt === null ? <Badge tone="good">Finished</Badge> : running}
      detail={[done, skippedWords(job), job.problem].filter(Boolean).join(" ")}
      note={<Time at={job.updatedAt} />}
    />
  );
}
