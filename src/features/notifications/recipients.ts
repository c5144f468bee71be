/** Turns an alert into a notification for each channel that people read, and for each person in its audience. */
import { type Alert, type Audience, audienceOf } from "../../core/alerts.ts";
import { digestOf } from "../../core/ids.ts";
import type { Channel } from "../../core/notifications.ts";
import { hasRole, type Role } from "../../core/policy/policy.ts";
import { listMembers } from "../../platform/database/policy.ts";
import type { Write } from "../../platform/journal/entry.ts";
import type { Services } from "../../platform/services.ts";
import { mailboxIdOf } from "./channels/email.ts";
import { isForPeople } from "./channels/registry.ts";
import { type AlertNotification, listChannels } from "./queries/notifications.ts";
import { listEmailOptOuts } from "./queries/recipients.ts";

export interface Person {
  email: string;
  role: Role;
  hasEmailOff: boolean;
}

export interface Recipients {
  /** Those that people read. */
  channels: Channel[];
  /** Owners and members. Empty if the deployment sends no e-mail. */
  people: Person[];
}

/** One round trip, which serves any number of a workspace's alerts. */
export async function findRecipients({ ledger, settings }: Services, workspaceId: string): Promise<Recipients> {
  const [channels, members, optOuts] = await ledger.batch([
    listChannels(workspaceId),
    listMembers(workspaceId),
    listEmailOptOuts(workspaceId),
  ]);
  const roles = new Map<string, Role>(members.map(({ email, role }) => [email, role]));
  for (const email of settings.ownerEmails) roles.set(email, "owner");
  const people = [...roles].map(([email, role]) => ({ email, role, hasEmailOff: optOuts.includes(email) }));
  return { channels: channels.filter(isForPeople), people: settings.emailFrom === null ? [] : people };
}

export function isToBeMailed({ email, role, hasEmailOff }: Person, { least, emails, canTurnOff }: Audience): boolean {
  if (hasEmailOff && canTurnOff) return false;
  return (least !== undefined && hasRole(role, least)) || (emails?.includes(email) ?? false);
}

/**
 * Commit `writes`, then pass `notifications` to `wakeNotifications`. `key` names this one announcement: with the same
 * key, nobody is told twice.
 */
export function alertWrites(
  { channels, people }: Recipients,
  alert: Alert,
  key: string,
  now: number,
): { writes: Write[]; notifications: (AlertNotification & { dueAt: number })[] } {
  const audience = audienceOf(alert);
  const destinations = [
    ...channels.map(({ id }) => ({ targetId: id, recipient: null })),
    ...people
      .filter((person) => isToBeMailed(person, audience))
      .map(({ email }) => ({ targetId: mailboxIdOf(email), recipient: email })),
  ];
  const rows = destinations.map((to) => ({ ...to, id: `msg_${digestOf(alert.workspace.id, key, to.targetId)}` }));
  return {
    writes: rows.length > 0 ? [["insertAlertNotifications", alert, rows, now]] : [],
    notifications: rows.map((row) => ({ ...row, dueAt: now })),
  };
}
