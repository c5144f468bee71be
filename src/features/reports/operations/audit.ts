/** The audit log: changes to the settings, people's decisions on refunds, and agents' refused requests. */
import { isPerson } from "../../../core/actors.ts";
import {
  AUDIT_KINDS,
  type AuditEntry,
  type AuditKind,
  DECISION_TYPES,
  type Decided,
  type DecisionType,
  entryOfDecided,
  entryOfLogged,
  type Logged,
  type Names,
} from "../../../core/audit.ts";
import type { Query } from "../../../platform/database/ledger.ts";
import { MOST_COUNTED, previousOf } from "../../../platform/database/page-queries.ts";
import { mergePages, type Position } from "../../../platform/database/paging.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type MemberActor, readOperation } from "../../../platform/operations/operation.ts";
import { type Paging, pagingOf } from "../../../platform/operations/paging.ts";
import type { Services } from "../../../platform/services.ts";
import {
  type AuditSearch,
  countDecided,
  countLogged,
  listActors,
  listDecided,
  listLogged,
  readNames,
} from "../queries/audit-search.ts";

const PAGE_SIZE = 50;
const EXPORT_PAGE_SIZE = 1000;

type Found = Logged | Decided;

interface Part {
  list(search: AuditSearch): Query<Found[]>;
  count(search: AuditSearch): Query<number>;
}

const logged = (kind: Logged["kind"]): Part => ({
  list: (search) => listLogged(kind, search),
  count: (search) => countLogged(kind, search),
});
const decided = (types: readonly DecisionType[] = Object.values(DECISION_TYPES).flat()): Part => ({
  list: (search) => listDecided([...types], search),
  count: (search) => countDecided([...types], search),
});

/** Refusals come only when asked for, or a looping agent would bury what people did. */
function partsOf(kind: AuditKind | undefined): Part[] {
  if (kind === undefined) return [logged("change"), decided()];
  if (kind === "change" || kind === "refusal") return [logged(kind)];
  return [kind === "decision" ? decided() : decided(DECISION_TYPES[kind])];
}

const positionOf = ({ at, id }: Found): Position => ({ at, id });
const entryOf = (found: Found, names: Names): AuditEntry =>
  "type" in found ? entryOfDecided(found, names) : entryOfLogged(found, names);

const filters = {
  kind: fields.choice(AUDIT_KINDS).optional(),
  /** A member's e-mail address, or an agent's id. */
  person: fields.text(254, undefined, (typed) => (isPerson(typed) ? typed.toLowerCase() : typed)).optional(),
  from: fields.windowFields.from,
  to: fields.windowFields.to,
};

function searchFor(
  services: Services,
  { workspace }: MemberActor,
  input: { person?: string; from?: string; to?: string; cursor?: string },
  limit: number,
): AuditSearch {
  const window = fields.toWindow({ ...input, limit }, workspace.timeZone, services.now());
  return { ...window, workspaceId: workspace.id, actor: input.person };
}

export interface AuditPage {
  entries: AuditEntry[];
  paging: Paging;
  /** Everyone whom the log can be filtered by. */
  people: { id: string; name: string }[];
}

export const getAudit = readOperation({
  allow: ["viewer"],
  input: { ...filters, cursor: fields.windowFields.cursor },
  async run(services, actor, input): Promise<AuditPage> {
    const search = searchFor(services, actor, input, PAGE_SIZE);
    const parts = partsOf(input.kind);
    const [lists, behind, counts, [actors = []], [names = new Map<string, string>()]] = await services.ledger.groups([
      parts.map(({ list }) => list(search)),
      search.after ? parts.map(({ list }) => list({ ...search, looksBack: true })) : [],
      parts.map(({ count }) => count({ ...search, after: undefined, limit: MOST_COUNTED + 1 })),
      [listActors(search.workspaceId, input.kind === "refusal")],
      [readNames(search.workspaceId)],
    ]);
    const { rows, next } = mergePages(lists, PAGE_SIZE, positionOf);
    const previous = previousOf([behind.flat().map(positionOf)], PAGE_SIZE);
    const people = actors.map((id) => ({ id, name: names.get(id) ?? id }));
    return {
      entries: rows.map((row) => entryOf(row, names)),
      paging: pagingOf({ count: counts.reduce((sum, count) => sum + count, 0), previous }, next),
      people: people.sort((one, other) => one.name.localeCompare(other.name)),
    };
  },
});

/** Newest first, so that what happens during a download is not in it. */
export const exportAudit = readOperation({
  allow: ["viewer"],
  input: filters,
  async run(services, actor, input): Promise<AsyncGenerator<AuditEntry[]>> {
    const search = searchFor(services, actor, input, EXPORT_PAGE_SIZE);
    const names = await services.ledger.run(readNames(search.workspaceId));
    async function* pages(): AsyncGenerator<AuditEntry[]> {
      let after: Position | undefined;
      do {
        const lists = await services.ledger.batch(partsOf(input.kind).map(({ list }) => list({ ...search, after })));
        const { rows, next } = mergePages(lists, EXPORT_PAGE_SIZE, positionOf);
        if (rows.length > 0) yield rows.map((row) => entryOf(row, names));
        after = next ?? undefined;
      } while (after);
    }
    return pages();
  },
});
