import type { AuditEntry } from "../../ledger/audit.ts";
import { MAX_REFUSALS_LOGGED_PER_HOUR } from "../../ledger/audit.ts";
import { getAudit } from "../../operations/audit.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Card, Empty, NextPage, Pills, Row, Rows } from "../ui/blocks.tsx";
import { asWords, Time, Untrusted } from "../ui/text.tsx";
import { settingsScreen } from "./frame.tsx";

function show(value: unknown): string {
  if (value === null || value === undefined) return "none";
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** One line for each field that differs. */
function differences({ before, after }: AuditEntry): string[] {
  const [was, is] = [new Map(Object.entries(before ?? {})), new Map(Object.entries(after ?? {}))];
  return [...new Set([...was.keys(), ...is.keys()])]
    .filter((field) => show(was.get(field)) !== show(is.get(field)))
    .map((field) => `${asWords(field)}: ${before ? `${show(was.get(field))} → ` : ""}${show(is.get(field))}`);
}

const auditPage: Page = async (visit) => {
  const { services, actor, base, query } = visit;
  const { entries, agents, nextCursor } = await getAudit(services, actor, { kind: query.kind, cursor: query.cursor });
  const isRefusals = query.kind === "refusal";
  const links = [
    { label: "Changes", href: `${base}/audit`, isCurrent: !isRefusals },
    { label: "Refused requests", href: `${base}/audit?kind=refusal`, isCurrent: isRefusals },
  ];
  return settingsScreen(
    visit,
    "audit",
    <>
      <Card>
        <Pills label="Kind of entry" links={links} />
        {isRefusals && <p class="hint">Up to {MAX_REFUSALS_LOGGED_PER_HOUR} an hour are kept for each agent.</p>}
        {entries.length === 0 && <Empty title="Nothing yet.">Entries appear here as they happen.</Empty>}
        <Rows>
          {entries.map((entry) => (
            <Row
              title={
                <>
                  {isRefusals ? asWords(entry.action) : entry.action}
                  <small>
                    {agents.find(({ id }) => id === entry.actor)?.name ?? entry.actor}, <Time at={entry.at} />
                  </small>
                </>
              }
              detail={differences(entry).map((line) => (
                <div>
                  <Untrusted text={line} />
                </div>
              ))}
            />
          ))}
        </Rows>
      </Card>
      <NextPage query={query} cursor={nextCursor} />
    </>,
  );
};

export function auditRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/audit", auditPage);
}
