/** The page of a bulk approval or rejection: first its confirmation, then its progress, then its report. */

import { counted, figure } from "../../../core/english.ts";
import { isDeed, MOST_AT_ONCE } from "../../../core/refund/bulk.ts";
import { MINUTE_MS } from "../../../core/time/calendar.ts";
import { type BulkView, getBulk } from "../../../features/review/operations/bulk.ts";
import type { BulkRow } from "../../../features/review/queries/bulk.ts";
import type { Page, Screen } from "../../routing.tsx";
import { Banner, Card } from "../../ui/blocks.tsx";
import { Form, Submit, TextArea } from "../../ui/forms.tsx";
import { Time } from "../../ui/text.tsx";
import { useVisit, type Visit } from "../../visit.ts";
import { bulkPath } from "./bulk-list.tsx";
import { hasGoneWrong, Paid } from "./bulk-paid.tsx";
import { Group, sumOf } from "./bulk-rows.tsx";
import { VERB_WORDS } from "./words.ts";

const REFRESH_SECONDS = 2;
/** A report follows the sends for this long, and then stays still to be read. */
const FOLLOW_MS = 2 * MINUTE_MS;

const includedIn = ({ rows }: BulkView): BulkRow[] => rows.filter(({ item }) => !item.isLeftOut);
const leftOutOf = ({ rows }: BulkView): BulkRow[] => rows.filter(({ item }) => item.isLeftOut);

function LimitsWarning({ included, over }: { included: BulkRow[]; over: BulkRow[] }) {
  if (over.length === 0) return null;
  const fitting = included.filter(({ item }) => !item.needsSecondVote);
  return (
    <Banner tone="warn">
      {counted(over.length, "request")} ({sumOf(over)}) would go over a limit, and will stay in the inbox.
      {fitting.length > 0 &&
        ` What is left of the limits covers ${counted(fitting.length, "request")} (${sumOf(fitting)}). Those that expire soonest go first.`}
    </Banner>
  );
}

function ApprovalTerms({ included }: { included: BulkRow[] }) {
  const firstVotes = included.filter(({ item }) => item.needsSecondVote);
  return (
    <>
      {firstVotes.length > 0 && (
        <p>
          For {figure(firstVotes.length)} of them ({sumOf(firstVotes)}), yours is only the first of two approvals.
        </p>
      )}
      <p class="hint">
        Each request is checked again just before it is approved. If it has changed or would go over a limit, it stays
        in the inbox. A refund that has been sent cannot be undone.
      </p>
    </>
  );
}

function RejectionWords() {
  return (
    <>
      <TextArea name="message" label="Message for the customer" hint="Optional. Every request gets the same one." />
      <TextArea name="note" label="Staff note" hint="Optional. No agent or customer sees it." />
    </>
  );
}

function confirmation({ base }: Visit, view: BulkView): Screen {
  const { id, verb, hasMore } = view.bulk;
  const [included, leftOut] = [includedIn(view), leftOutOf(view)];
  const over = leftOut.filter(({ item }) => item.outcome === "no_room");
  const act = `${VERB_WORDS[verb].act} ${counted(included.length, "request")}`;
  const body = (
    <>
      {hasMore && (
        <Banner tone="info">
          A {VERB_WORDS[verb].noun.toLowerCase()} holds {figure(MOST_AT_ONCE)} requests at most. These expire soonest,
          and the rest stay in the inbox.
        </Banner>
      )}
      <LimitsWarning included={included} over={over} />
      <Card title={VERB_WORDS[verb].noun}>
        {included.length === 0 ? (
          <p>
            Every request is left out. <a href={base}>Back to the inbox</a>
          </p>
        ) : (
          <Form action={bulkPath(base, id)} hidden={{ verb }} least="approver">
            <p class="figure" data-ends-selection>
              {sumOf(included)}
              <small>
                Nothing is decided until you confirm.
                {leftOut.length > 0 && ` This leaves out ${counted(leftOut.length, "request")}, listed below.`}
              </small>
            </p>
            {verb === "approve" ? <ApprovalTerms included={included} /> : <RejectionWords />}
            <div class="tools closing">
              <Submit kind={verb === "approve" ? "primary" : "danger"}>{act}</Submit>
              <a href={base}>Back to the inbox</a>
            </div>
          </Form>
        )}
      </Card>
      <Group title="Left out" rows={leftOut.filter((row) => !over.includes(row))} />
      <Group title={`To ${verb}`} rows={included} />
      <Group title="Over a limit" rows={over} />
    </>
  );
  return { title: included.length === 0 ? `Nothing to ${verb}` : `${act}?`, body };
}

function Progress({ label, value, max }: { label: string; value: number; max: number }) {
  return (
    <label class="field progress">
      <span>
        {figure(value)} of {figure(max)} {label}
      </span>
      <progress value={value} max={max} />
    </label>
  );
}

function Following({ id, isFollowing }: { id: string; isFollowing: boolean }) {
  const { base } = useVisit();
  const path = bulkPath(base, id);
  return (
    <div class="tools closing">
      <a class="button" href={base}>
        Back to the inbox
      </a>
      {isFollowing ? <a href={`${path}?still=1`}>Stop updating this page</a> : <a href={path}>Update this page</a>}
    </div>
  );
}

function report({ base, query, services, actor }: Visit, view: BulkView): Screen {
  const { id, verb, email, createdAt, confirmedAt, finishedAt } = view.bulk;
  const included = includedIn(view);
  const having = (outcome: string | null): BulkRow[] => included.filter(({ item }) => item.outcome === outcome);
  const [approved, voted, rejected] = [having("approved"), having("voted"), having("rejected")];
  const notDone = included.filter(({ item }) => item.outcome !== null && !isDeed(item.outcome));
  const tally = Object.entries({
    approved,
    "given the first of two approvals": voted,
    rejected,
    "not done": notDone,
    "left out": leftOutOf(view),
  }).flatMap(([words, rows]) => (rows.length > 0 ? `${figure(rows.length)} ${words}` : []));

  const isPaused = actor.workspace.pausedBy !== null || services.settings.sendsPaused;
  const isSending = !isPaused && approved.some(({ refund }) => ["approved", "submitting"].includes(refund.status));
  const isFollowing = !query.still && (finishedAt === null || (isSending && services.now() < finishedAt + FOLLOW_MS));
  const body = (
    <>
      <p class="standing">
        <span>
          Confirmed by {email} on <Time at={confirmedAt ?? createdAt} />
        </span>
      </p>
      <Card>
        {approved.length > 0 && <Paid approved={approved} isPaused={isPaused} />}
        {notDone.length > 0 && (
          <Banner tone="warn">
            {counted(notDone.length, "request")} ({sumOf(notDone)}) could not be{" "}
            {verb === "approve" ? "approved" : "rejected"}.
          </Banner>
        )}
        {finishedAt === null ? (
          <>
            <Progress label="processed" value={included.length - having(null).length} max={included.length} />
            <p class="hint">You can close this page. The work goes on, and the inbox links back here.</p>
          </>
        ) : (
          <p>Finished: {tally.join(", ")}.</p>
        )}
        <Following id={id} isFollowing={isFollowing} />
      </Card>
      {finishedAt !== null && (
        <>
          <Group title="Approved, but failed or unconfirmed" rows={approved.filter(hasGoneWrong)} withStatus />
          <Group title="Not done" rows={notDone} withStatus />
          <Group title="Left out" rows={leftOutOf(view)} withStatus />
          <Group title="First of two approvals" hint="Each is sent only after a second." rows={voted} withStatus />
          <Group title="Approved" rows={approved.filter((row) => !hasGoneWrong(row))} withStatus />
          <Group title="Rejected" rows={rejected} withStatus />
        </>
      )}
    </>
  );
  const refresh = isFollowing ? { seconds: REFRESH_SECONDS, url: bulkPath(base, id) } : undefined;
  return { title: VERB_WORDS[verb].noun, body, refresh };
}

export const bulkPage: Page = async (visit) => {
  const view = await getBulk(visit.services, visit.actor, { id: visit.params.bulkId });
  return { ...(view.bulk.confirmedAt === null ? confirmation : report)(visit, view), section: "inbox" };
};
