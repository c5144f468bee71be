/** The one page that opens while the ledger is closed to writes, as after a database restore. */
import { getRecoveryState, type RecoveryState, reconcile } from "../../features/review/operations/recovery.ts";
import { type ConsoleApp, render } from "../routing.tsx";
import { Banner, Card } from "../ui/blocks.tsx";
import { Button } from "../ui/forms.tsx";

export const RECOVERY_PATH = "/admin/recovery";

const STATES: Record<RecoveryState, string> = {
  replaying: "The database was restored. The journal is writing back what it lost, and nobody need do anything.",
  replay_stalled:
    "The database was restored, and writing back what it lost keeps failing. Nothing is sent meanwhile, and it is tried " +
    "again every few seconds. Check that the database is not full, and search the Worker's logs for journal.replay_failed.",
  commits_failing:
    "Writes to the database keep failing, so nothing is sent. Check that it is not full, and search the Worker's logs " +
    "for journal.commit_failed.",
  schema_behind: "The database's schema is older than this code. Run npm run deploy, which applies the migrations.",
  unknown_head:
    "The database is not one that the journal knows: it was replaced, or restored to a time before the journal began. " +
    "Nothing is read, written or sent.",
};

function Reconciling() {
  return (
    <Card title="Reconcile" hint="If the right database still exists, put that back instead. Then nothing is lost.">
      <p>
        Reconcile accepts this database as it stands. It pauses every workspace, and sends each unsent approval back for
        review. A refund that was sent before is still never sent again.
      </p>
      <p>Later decisions, revocations and spending are missing, so check people, keys and limits before you resume.</p>
      <Button action={RECOVERY_PATH} kind="danger">
        Accept this database
      </Button>
    </Card>
  );
}

export function recoveryRoutes(app: ConsoleApp): void {
  app.get("/recovery", async (context) => {
    const { services, frame } = context.var;
    const closure = await getRecoveryState(services, frame.email);
    const body = closure ? (
      [<Banner tone="warn">{STATES[closure]}</Banner>, closure === "unknown_head" && <Reconciling />]
    ) : (
      <Banner tone="good">
        The database agrees with the journal. <a href="/admin">Go to the console</a>
      </Banner>
    );
    const refresh =
      closure === "replaying" || closure === "replay_stalled" ? { seconds: 2, url: RECOVERY_PATH } : undefined;
    return render(context, frame, { title: "Recovery", body, refresh });
  });
  app.post("/recovery", async (context) => {
    await reconcile(context.var.services, context.var.frame.email);
    return context.redirect(RECOVERY_PATH, 303);
  });
}
