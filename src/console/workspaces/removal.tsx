/** The page that asks before a workspace, connection or agent is deleted or archived, and that restores one. */

import * as z from "zod";
import { figure } from "../../core/english.ts";
import { Refused } from "../../core/refusal.ts";
import {
  archive,
  type Deleting,
  deleteUnused,
  ensureMayRemove,
  MOST_PAYMENTS_COUNTED,
  previewRemoval,
  type RemovalPreview,
  restore,
} from "../../features/workspaces/operations/removal.ts";
import * as fields from "../../platform/operations/fields.ts";
import { parseInput } from "../../platform/operations/operation.ts";
import { action, type ConsoleApp, type Page, page } from "../routing.tsx";
import { Badge, Banner, Card, Facts, ForRole, Row, Rows } from "../ui/blocks.tsx";
import { Button, Confirm } from "../ui/forms.tsx";
import { useVisit, type Visit } from "../visit.ts";
import { settingsScreen } from "./frame.tsx";
import { JobRow } from "./job-row.tsx";

type Kind = RemovalPreview["kind"];

const KINDS = {
  workspace: {
    page: "workspace",
    least: "owner",
    goes: "Its connections with their imported payments, its agents and their keys, its people, limits and notification channels. Its accounts can then be connected again, in any workspace.",
    stops: "Its keys stop working, and its connections take no new request or payment.",
    stays:
      "Refundgate still tracks its refunds, and its people can still read and export them. Its accounts cannot be connected anywhere else.",
    returns: "Its keys work again, and the connections that were archived with it return.",
  },
  connection: {
    page: "connections",
    least: "owner",
    goes: "Its imported payments, the limits set on it alone, and every agent's access to it. The account can then be connected again, in any workspace.",
    stops: "It takes no new request or payment, and leaves the list of connections.",
    stays:
      "Refundgate still tracks its refunds, so keep its key. Its history can still be read and exported. The account cannot be connected anywhere else.",
    returns: "It takes requests again, and its imports go on from where they stopped.",
  },
  agent: {
    page: "agents",
    least: "admin",
    goes: "Its keys and OAuth apps, and the limits set on it alone.",
    stops: "Its keys stop working, and it leaves the list of agents.",
    stays: "Refundgate still tracks its refunds, which keep its name in lists and exports.",
    returns: "It returns disabled. Its keys work again once you enable it.",
  },
} as const;

const namedIn = ({ params }: Visit) => ({ connectionId: params.connectionId, agentId: params.agentId });

/** The thing's own page. */
function pathOf({ base, params: { connectionId, agentId } }: Visit): string {
  if (agentId) return `${base}/agents/${encodeURIComponent(agentId)}`;
  return connectionId ? `${base}/connections/${encodeURIComponent(connectionId)}` : `${base}/workspace`;
}

function Choice({ way, kind, label }: { way: "archive" | "restore"; kind: Kind; label: string }) {
  const look = way === "restore" ? "primary" : undefined;
  return (
    <Button action={`${pathOf(useVisit())}/remove`} hidden={{ way }} least={KINDS[kind].least} kind={look}>
      {label}
    </Button>
  );
}

function DeleteCard({ kind, name, payments, connections }: RemovalPreview) {
  const count = figure(Math.min(payments, MOST_PAYMENTS_COUNTED));
  const hasAccounts = connections.length > 0;
  return (
    <Card title="Delete" hint={`This ${kind} never had a refund request. Deleting it cannot be undone.`}>
      <Facts
        rows={[
          ["What is deleted", KINDS[kind].goes],
          ["Accounts", connections.map(({ accountId }) => accountId).join(", ")],
          ["Payments", hasAccounts && (payments > MOST_PAYMENTS_COUNTED ? `More than ${count}` : count)],
          [
            "What stays",
            hasAccounts
              ? "The audit log. Erased customers stay erased, and nothing changes at the provider."
              : "The audit log.",
          ],
        ]}
      />
      <Confirm
        action={`${pathOf(useVisit())}/remove`}
        hidden={{ way: "delete" }}
        least={KINDS[kind].least}
        question={`Delete ${name} for good?`}
        yes="Yes, delete it"
      >
        Delete
      </Confirm>
    </Card>
  );
}

function ArchiveCard({ kind, hadRequest, hasOpenRefund }: RemovalPreview) {
  const why = hadRequest ? `This ${kind} has had refund requests, so it cannot be deleted. ` : "";
  return (
    <Card title="Archive" hint={`${why}An archived ${kind} can be restored at any time.`}>
      <Facts
        rows={[
          ["What stops", KINDS[kind].stops],
          ["What stays", KINDS[kind].stays],
        ]}
      />
      {hasOpenRefund ? (
        <Banner tone="warn">
          <span>
            It can be archived once none of its <a href={`${useVisit().base}/refunds`}>refunds</a> is waiting, on its
            way or unknown.
          </span>
        </Banner>
      ) : (
        <Choice way="archive" kind={kind} label="Archive" />
      )}
    </Card>
  );
}

function RestoreCard({ kind }: RemovalPreview) {
  const waitsForWorkspace = useVisit().actor.workspace.archivedAt !== null && kind !== "workspace";
  return (
    <Card title="Archived" hint={`${KINDS[kind].stops} ${KINDS[kind].stays}`}>
      <Facts rows={[["Once restored", KINDS[kind].returns]]} />
      {waitsForWorkspace ? <p>Restore the workspace first.</p> : <Choice way="restore" kind={kind} label="Restore" />}
    </Card>
  );
}

export const removalPage: Page = async (visit) => {
  const preview = await previewRemoval(visit.services, visit.actor, namedIn(visit));
  const { kind, name, isArchived, hadRequest } = preview;
  const content = (
    <>
      {isArchived && <RestoreCard {...preview} />}
      {!hadRequest && <DeleteCard {...preview} />}
      {!isArchived && <ArchiveCard {...preview} />}
      {!isArchived && (
        <p>
          <a href={pathOf(visit)}>Keep it, and go back</a>
        </p>
      )}
    </>
  );
  return settingsScreen(visit, KINDS[kind].page, content, isArchived ? name : `Remove ${name}?`);
};

/** For the foot of the thing's own page. */
export function RemovalLink({ kind }: { kind: Kind }) {
  const label = `Delete or archive this ${kind}`;
  return (
    <ForRole least={KINDS[kind].least} label={label}>
      <p>
        <a class="button" href={`${pathOf(useVisit())}/remove`}>
          {label}
        </a>
      </p>
    </ForRole>
  );
}

export function Archived({ things, path }: { things: { id: string; name: string }[]; path: string }) {
  if (things.length === 0) return null;
  return (
    <Card title="Archived">
      <Rows>
        {things.map(({ id, name }) => (
          <Row href={`${path}/${id}`} title={name} aside={<Badge tone="plain">Archived</Badge>} />
        ))}
      </Rows>
    </Card>
  );
}

export function Deletions({ deletions }: { deletions: Deleting[] }) {
  if (deletions.length === 0) return null;
  return (
    <Card
      title="Being deleted"
      hint="An account can be connected again once it has left this list. Reload the page to check."
    >
      <Rows>
        {deletions.map(({ name, job }) => (
          <JobRow job={job} title={name} things="deleted" />
        ))}
      </Rows>
    </Card>
  );
}

const WAYS = { delete: deleteUnused, archive, restore };
const chosen = z.strictObject({ way: fields.choice(["delete", "archive", "restore"]) });

export function removalRoutes(app: ConsoleApp): void {
  for (const thing of ["workspace", "connections/:connectionId", "agents/:agentId"]) {
    const route = `/w/:workspaceId/${thing}/remove`;
    page(app, route, removalPage);
    action(app, route, removalPage, async (visit, typed) => {
      ensureMayRemove(visit.actor, namedIn(visit));
      const { way } = parseInput(chosen, typed);
      const list = `${visit.base}/${thing.split("/")[0]}`;
      try {
        await WAYS[way](visit.services, visit.actor, namedIn(visit));
      } catch (error) {
        // A double tap: the first press has already deleted it.
        if (way === "delete" && error instanceof Refused && error.refusal.code === "not_found") return list;
        throw error;
      }
      return way === "restore" ? `${pathOf(visit)}?done=restored` : `${list}?done=${way}d`;
    });
  }
}
