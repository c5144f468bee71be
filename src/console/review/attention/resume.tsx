/** What will go when a pause ends, shown before it does. */

import { formatMoney, sumMinor } from "../../../core/money/money.ts";
import { byCurrency, countOf } from "../../../core/money/totals.ts";
import { previewResume, type ResumePreview } from "../../../features/review/operations/pause.ts";
import type { UnsentTotal } from "../../../features/review/queries/unsent.ts";
import type { Page } from "../../routing.tsx";
import { Card, Empty, Facts } from "../../ui/blocks.tsx";
import { Button } from "../../ui/forms.tsx";
import { Time } from "../../ui/text.tsx";
import { useRole, useVisit } from "../../visit.ts";
import { SetAsideCard } from "./set-aside.tsx";
import { refundCount } from "./words.ts";

function currencyRows(totals: UnsentTotal[]): [label: string, value: string][] {
  return byCurrency(totals).map(([currency, own]) => [
    currency.toUpperCase(),
    `${formatMoney(sumMinor(own), currency)} in ${refundCount(countOf(own))}`,
  ]);
}

function Choice({ seen, setAside, hasRefunds }: Pick<ResumePreview, "seen" | "setAside"> & { hasRefunds: boolean }) {
  const action = `${useVisit().base}/unpause`;
  const [isOwner, isAdmin] = [useRole("owner"), useRole("admin")];
  if (setAside.count > 0 && !isOwner) return <p>Only an owner can resume after work was set aside.</p>;
  if (!isAdmin) return <p>Only an admin or an owner can resume sending.</p>;
  return (
    <div class="tools">
      <Button action={action} hidden={{ ...seen, choice: "send" }} kind="primary">
        {hasRefunds ? "Resume and send" : "Resume"}
      </Button>
      {hasRefunds && (
        <Button action={action} hidden={{ ...seen, choice: "send_back" }}>
          Send back for review and resume
        </Button>
      )}
    </div>
  );
}

function Preview({ totals, unknownCount, setAside, seen }: ResumePreview) {
  const { base, services } = useVisit();
  const going = totals.filter(({ approval }) => approval !== "lapsed");
  const lapsed = totals.filter(({ approval }) => approval === "lapsed");
  const byRule = countOf(going.filter(({ approval }) => approval === "rule"));
  const hasRefunds = going.length > 0;
  return (
    <>
      <SetAsideCard {...setAside} />
      <Card title={hasRefunds ? `Up to ${refundCount(countOf(going))} will go` : "No approved refund waits to go"}>
        {hasRefunds && (
          <>
            <Facts rows={currencyRows(going)} />
            <p>
              Each is checked again before it is sent, and one that no longer passes does not go.{" "}
              {byRule > 0 && `Approved automatically: ${refundCount(byRule)}, for which the rule must still hold. `}
              If you send them back instead, each needs a new approval from a person.{" "}
              <a href={`${base}/refunds?status=approved`}>See the approved refunds</a>
            </p>
          </>
        )}
        {unknownCount > 0 && (
          <p>
            Resuming also lets Refundgate ask the provider again about{" "}
            <a href={`${base}/attention?trouble=unknown`}>{refundCount(unknownCount)} with an unknown outcome</a>. One
            that never arrived may then be paid, once.
          </p>
        )}
        {services.settings.sendsPaused && <p>Even after you resume, nothing goes until SENDS_PAUSED is removed.</p>}
        <Choice seen={seen} setAside={setAside} hasRefunds={hasRefunds} />
      </Card>
      {lapsed.length > 0 && (
        <Card
          title={`${refundCount(countOf(lapsed))} will not go`}
          hint="An approval that is 24 hours old, or was sent back, no longer counts. The request returns to the inbox."
        >
          <Facts rows={currencyRows(lapsed)} />
        </Card>
      )}
    </>
  );
}

/** Says only what the ledger shows now, so a reload or a second tab is never misled. */
function Resumed({ totals }: ResumePreview) {
  const { actor, base, query, services } = useVisit();
  const { sentBackAt } = actor.workspace;
  const returning = countOf(totals.filter(({ approval }) => approval === "lapsed"));
  const unsent = countOf(totals) - returning;
  return (
    <Card>
      <Empty
        title={
          services.settings.sendsPaused ? "This workspace is not paused, but the deployment is." : "Sending is on."
        }
      >
        {query.choice === "send_back" && sentBackAt !== null && (
          <>
            Refunds that were approved and unsent on <Time at={sentBackAt} /> were sent back for review.{" "}
          </>
        )}
        {returning > 0 && `Still on the way to the inbox: ${refundCount(returning)}. `}
        {unsent > 0 && `Approved and not sent yet: ${refundCount(unsent)}. `}
        <a href={base}>Go to the inbox</a>
      </Empty>
    </Card>
  );
}

export const resumePage: Page = async ({ services, actor }) => {
  const preview = await previewResume(services, actor);
  const body = actor.workspace.pausedBy === null ? <Resumed {...preview} /> : <Preview {...preview} />;
  return { title: "Resume sending", section: "inbox", body };
};
