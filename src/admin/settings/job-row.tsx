import type { Job } from "../../ledger/jobs.ts";
import { Badge, Row } from "../ui/blocks.tsx";
import { Time } from "../ui/text.tsx";

export function JobRow({ job, title, things }: { job: Job; title: string; things: string }) {
  const running = job.problem ? <Badge tone="warn">Retrying</Badge> : <Badge tone="info">Running</Badge>;
  return (
    <Row
      title={title}
      aside={job.dueAt === null ? <Badge tone="good">Finished</Badge> : running}
      detail={`${job.count.toLocaleString("en-US")} ${things}. ${job.problem ?? ""}`}
      note={<Time at={job.updatedAt} />}
    />
  );
}
