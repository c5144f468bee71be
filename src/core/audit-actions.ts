/**
 * What a line of the audit log says was done. It is stored as a code with facts, and worded only here.
 * The codes and facts are a stored format, in the ledger and in the journal. A name is the one that held at the time.
 */
import { describeLimit } from "./policy/limits.ts";
import type { Agent, Limit } from "./policy/policy.ts";

type Edit = "added" | "changed" | "removed";
type OfAgent = { agentId: string; name: string };
type OfConnection = { connectionId: string; name: string };

/** The workspace, or one of its connections or agents. */
export interface PartFacts {
  kind: "workspace" | "connection" | "agent";
  name: string;
  connectionId: string | null;
  agentId: string | null;
}

export interface LimitFacts extends Limit {
  /** The name of its agent or connection, if it has one that still exists. */
  holder: string | null;
}

export type AuditAction =
  | { code: "workspace_made" | "workspace_changed" | "staff_approval_changed" }
  | ({ code: "deleted" | "archived" | "restored" } & PartFacts)
  | ({ code: "connection_added" | "connection_changed" | "scope_changed" | "follow_ups_changed" } & OfConnection)
  | ({ code: "backfill_started" | "reread_started" } & OfConnection)
  | ({ code: "agent_added" | "agent_changed"; kind: Agent["kind"] } & OfAgent)
  | ({ code: "agent_disabled" | "agent_enabled" | "key_made" | "app_granted" | "access_revoked" } & OfAgent)
  | { code: "member_edited"; edit: Edit; email: string }
  | { code: "members_key_revoked" | "members_app_revoked"; email: string; agentId: string }
  | { code: "former_admins_app_revoked"; email: string | null; agentId: string }
  | ({ code: "limit_edited"; edit: Edit } & LimitFacts)
  /** Version 0.1 did not say which limit, except in the line's details. */
  | { code: "unnamed_limit_edited"; edit: Edit }
  | { code: "rule_changed"; currency: string }
  | { code: "channel_edited"; edit: Edit; channelId: string; name: string }
  | { code: "own_email_switched"; turn: "on" | "off" }
  | { code: "channel_address_changed"; channelId: string; name: string }
  | { code: "paused" | "resumed" | "sent_back_and_resumed" }
  | { code: "customer_erased" | "retention_changed" }
  | { code: "retention_applied"; firstDayKept: string }
  | { code: "passkey_edited"; edit: "added" | "confirmed" | "removed"; email: string; name: string }
  | { code: "database_restored" | "unknown_database_accepted" };

/** Earlier releases stored a sentence, in the ledger and in the journal's entries. It is shown as it was written. */
export type StoredAction = (AuditAction & { isSigned?: boolean }) | string;

const EDIT_WORDS: Record<Edit, string> = { added: "Added", changed: "Changed", removed: "Removed" };

/** "the limit of $500.00 a day for Support assistant". */
function limitWords(limit: LimitFacts): string {
  if (limit.holder !== null) return `the limit of ${describeLimit(limit)} for ${limit.holder}`;
  return `the ${limit.agentId || limit.connectionId ? "" : "shared "}limit of ${describeLimit(limit)}`;
}

export function actionWords(action: StoredAction): string {
  if (typeof action === "string") return action;
  switch (action.code) {
    case "workspace_made":
      return "Made the workspace";
    case "workspace_changed":
      return "Changed the workspace's settings";
    case "staff_approval_changed":
      return "Changed who may approve staff refunds";
    case "deleted":
      return `Deleted the ${action.kind} ${action.name}`;
    case "archived":
      return `Archived the ${action.kind} ${action.name}`;
    case "restored":
      return `Restored the ${action.kind} ${action.name}`;
    case "connection_added":
      return `Added the connection ${action.name}`;
    case "connection_changed":
      return `Changed the connection ${action.name}`;
    case "follow_ups_changed":
      return `Changed the subscription and credit note settings of ${action.name}`;
    case "scope_changed":
      return `Changed which payments are imported from ${action.name}`;
    case "backfill_started":
      return `Started importing the history of ${action.name}`;
    case "reread_started":
      return `Started reading the payments of ${action.name} again`;
    case "agent_added":
      return `Added the ${action.kind} ${action.name}`;
    case "agent_changed":
      return `Changed the ${action.kind} ${action.name}`;
    case "agent_disabled":
      return `Disabled ${action.name}`;
    case "agent_enabled":
      return `Enabled ${action.name}`;
    case "key_made":
      return `Made a key for ${action.name}`;
    case "app_granted":
      return `Let an app act as ${action.name}`;
    case "access_revoked":
      return `Revoked a key or app of ${action.name}`;
    case "member_edited":
      return `${EDIT_WORDS[action.edit]} ${action.email}`;
    case "members_key_revoked":
      return `Revoked a key made by ${action.email}`;
    case "members_app_revoked":
      return `Revoked an app connected by ${action.email}`;
    case "former_admins_app_revoked":
      return `Revoked an app connected by ${action.email ?? "someone"}, who is no longer an owner or admin`;
    case "limit_edited":
      return `${EDIT_WORDS[action.edit]} ${limitWords(action)}`;
    case "unnamed_limit_edited":
      return `${EDIT_WORDS[action.edit]} a limit`;
    case "rule_changed":
      return `Changed the rule for ${action.currency.toUpperCase()}`;
    case "channel_edited":
      return `${EDIT_WORDS[action.edit]} the notification channel ${action.name}`;
    case "own_email_switched":
      return `Turned their own e-mail ${action.turn}`;
    case "channel_address_changed":
      return `Changed the URL of the notification channel ${action.name}`;
    case "paused":
      return "Paused sending";
    case "resumed":
      return "Resumed sending";
    case "sent_back_and_resumed":
      return "Sent the approved refunds back for review, and resumed sending";
    case "customer_erased":
      return "Erased a customer's details";
    case "retention_changed":
      return "Changed how long customer details are kept";
    case "retention_applied":
      return `Erased the customer details of payments made before ${action.firstDayKept}`;
    case "passkey_edited": {
      const verb = action.edit === "confirmed" ? "Confirmed" : EDIT_WORDS[action.edit];
      return `${verb} the passkey "${action.name}" of ${action.email}`;
    }
    case "database_restored":
      return "The database was restored, and the journal wrote back all that it had lost";
    case "unknown_database_accepted":
      return "Accepted a database that the journal did not know, and paused sending";
  }
}
