import type { AuditEntry, AuditKind } from "../../core/audit.ts";
import { refundPath } from "../../core/paths.ts";
import { Refused } from "../../core/refusal.ts";
import { type AuditPage, exportAudit, getAudit } from "../../features/reports/operations/audit.ts";
import { MAX_REFUSALS_LOGGED_PER_HOUR } from "../../platform/database/audit.ts";
import { type ConsoleApp, type Page, page, visitOf } from "../routing.tsx";
import { Banner, Card, Empty, Pills, Row, Rows } from "../ui/blocks.tsx";
import { Input, type Option, Select, Submit } from "../ui/forms.tsx";
import { Pager } from "../ui/pager.tsx";
import { inWords } from "../ui/refusal-words.ts";
import { Time, Untrusted } from "../ui/text.tsx";
import { useVisit, type Visit } from "../visit.ts";
import { settingsScreen } from "../workspaces/frame.tsx";
import { auditColumns, detailsOf, titleOf } from "./audit-words.ts";
import { csvOf, downloadHeaders } from "./csv-file.ts";

const KIND_LABELS: Record<Exclude<AuditKind, "refusal">, string> = {
  change: "Changes to settings",
  decision: "All decisions",
  approval: "Approvals",
  rejection: "Rejections",
  cancellation: "Cancellations",
  resolution: "Resolutions",
  request: "Requests by staff",
};

function filtersOf({ query }: Visit): Record<string, string> {
  return Object.fromEntries(
    ["kind", "person", "from", "to"].flatMap((name) => (query[name] ? [[name, query[name]]] : [])),
  );
}

function isFiltered({ query }: Visit): boolean {
  return Boolean(query.person || query.from || query.to || (query.kind && query.kind !== "refusal"));
}

function Filters({ people }: Pick<AuditPage, "people">) {
  const visit = useVisit();
  const { kind, person, from, to } = visit.query;
  const isRefusals = kind === "refusal";
  const options = people.map(({ id, name }): Option => [id, name]);
  if (person && !people.some(({ id }) => id === person)) options.push([person, person]);
  return (
    <details open={isFiltered(visit)}>
      <summary>Filters</summary>
      <form method="get" class="stack">
        {isRefusals && <input type="hidden" name="kind" value="refusal" />}
        <div class="fields">
          <Select
            name="person"
            label={isRefusals ? "Agent" : "Person"}
            value={person}
            options={[["", "Any"], ...options]}
          />
          {!isRefusals && (
            <Select name="kind" label="Kind" value={kind} options={[["", "Any"], ...Object.entries(KIND_LABELS)]} />
          )}
          <Input type="date" name="from" label="From" value={from} />
          <Input type="date" name="to" label="To" value={to} />
        </div>
        <Submit kind="primary">Filter</Submit>
      </form>
    </details>
  );
}

function linkOf({ refund, subject }: AuditEntry, base: string): string | undefined {
  if (refund) return refundPath(refund.refundId);
  return subject && `${base}/${subject.kind === "agent" ? "agents" : "connections"}/${subject.id}`;
}

/** A link cannot hold another, so an entry with an order links from its words and not from its whole row. */
function EntryRow({ entry }: { entry: AuditEntry }) {
  const { base } = useVisit();
  const { payment } = entry;
  const href = linkOf(entry, base);
  const action = <Untrusted text={titleOf(entry)} />;
  return (
    <Row
      href={payment ? undefined : href}
      title={
        <>
          {payment ? (
            <span class="two-links">
              <a href={href}>{action}</a> for{" "}
              <a href={`${base}/payments/${payment.paymentId}`}>
                {payment.orderId ? "order" : "payment"}{" "}
                <Untrusted text={payment.orderId ?? payment.providerPaymentId} />
              </a>
            </span>
          ) : (
            action
          )}
          <small>
            <Untrusted text={entry.who} />, <Time at={entry.at} />
          </small>
        </>
      }
      detail={detailsOf(entry).map((line) => (
        <div>
          <Untrusted text={line} />
        </div>
      ))}
    />
  );
}

function Entries({ entries, paging }: AuditPage) {
  const visit = useVisit();
  const filters = filtersOf(visit);
  return (
    <>
      {paging.count > 0 && (
        <div class="tools">
          <a class="button" href={`${visit.base}/audit.csv?${new URLSearchParams(filters)}`}>
            Download as CSV
          </a>
        </div>
      )}
      <Card>
        {entries.length > 0 ? (
          <Rows>
            {entries.map((entry) => (
              <EntryRow entry={entry} />
            ))}
          </Rows>
        ) : isFiltered(visit) ? (
          <Empty title="No entry found.">Try fewer filters.</Empty>
        ) : (
          <Empty title="Nothing yet.">Entries appear here as they happen.</Empty>
        )}
      </Card>
      <Pager paging={paging} noun={["entry", "entries"]} query={filters} />
    </>
  );
}

/** A filter that cannot be read is explained beside the form, which keeps what was typed. */
function asRefused(error: unknown): Refused {
  if (error instanceof Refused && error.refusal.code === "invalid_request") return error;
  throw error;
}

const auditPage: Page = async (visit) => {
  const { services, actor, base, query } = visit;
  const filters = filtersOf(visit);
  const found = await getAudit(services, actor, { ...filters, cursor: query.cursor }).catch(asRefused);
  const isRefusals = query.kind === "refusal";
  const { people } =
    found instanceof Refused ? await getAudit(services, actor, isRefusals ? { kind: "refusal" } : {}) : found;
  const links = [
    { label: "Changes and decisions", href: `${base}/audit`, isCurrent: !isRefusals },
    { label: "Refused requests", href: `${base}/audit?kind=refusal`, isCurrent: isRefusals },
  ];
  return settingsScreen(
    visit,
    "audit",
    <>
      <Card>
        <Pills label="Kind of entry" links={links} />
        {isRefusals && <p class="hint">Up to {MAX_REFUSALS_LOGGED_PER_HOUR} an hour are kept for each agent.</p>}
        <Filters people={people} />
      </Card>
      {found instanceof Refused ? <Banner tone="bad">{inWords(found.refusal)}</Banner> : <Entries {...found} />}
    </>,
  );
};

export function auditRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/audit", auditPage);
  app.get("/w/:workspaceId/audit.csv", async (context) => {
    const visit = await visitOf(context);
    const { services, actor, query } = visit;
    const pages = await exportAudit(services, actor, filtersOf(visit));
    const headers = downloadHeaders("csv", ["audit", actor.workspace.mode, query.kind, query.from, query.to]);
    return context.body(csvOf(auditColumns(actor.workspace), pages), 200, headers);
  });
}
