import type { Job } from "../../ledger/jobs.ts";
import { getJobs, reconcile } from "../../operations/jobs.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Badge, Banner, Card, Row, Rows } from "../ui/blocks.tsx";
import { Button } from "../ui/forms.tsx";
import { Time } from "../ui/text.tsx";
import { saves, settingsScreen } from "./frame.tsx";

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

const recoveryPage: Page = async (visit) => {
  const { services, actor, base } = visit;
  const runs = (await getJobs(services, actor)).filter(({ kind }) => kind === "reconcile");
  const isPaused = services.settings.sendsPaused;
  const body = (
    <Card
      title="Reconcile after a restore"
      hint="A restored database has forgotten recent decisions. Reconcile rebuilds the refunds that were sent, and returns every unsent approval to a person. It sends nothing."
    >
      <Banner tone={isPaused ? "info" : "warn"}>
        {isPaused
          ? "SENDS_PAUSED is set. When Reconcile has finished, check members and keys, then remove it."
          : "SENDS_PAUSED is not set. Set it before you restore, or a canceled approval could be sent."}
      </Banner>
      <Rows>
        {runs.map((job) => (
          <JobRow
            job={job}
            title={actor.connections.find(({ id }) => id === job.connectionId)?.name ?? ""}
            things="refunds checked"
          />
        ))}
      </Rows>
      <Button action={`${base}/recovery`} least="owner" kind="primary">
        Reconcile
      </Button>
    </Card>
  );
  const isRunning = runs.some(({ dueAt }) => dueAt !== null);
  return {
    ...settingsScreen(visit, "recovery", body),
    refresh: isRunning ? { seconds: 2, url: `${base}/recovery` } : undefined,
  };
};

export function recoveryRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/recovery", recoveryPage);
  saves(app, "recovery", "recovery", recoveryPage, reconcile, "started");
}
