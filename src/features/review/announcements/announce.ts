/** Compares what needs a person with what has been announced, and commits the difference with its notifications. */
import pMap from "p-map";
import { type Alert, type AlertFacts, audienceOf, type ReviewTopic } from "../../../core/alerts.ts";
import {
  type Announced,
  isGathering,
  keysToForget,
  LAST_CHANGE_KEY,
  lastSentKey,
  reminderAgeMs,
  remindsOfRequestsSince,
} from "../../../core/announcements.ts";
import type { Workspace } from "../../../core/policy/policy.ts";
import { DAY_MS, HOUR_MS } from "../../../core/time/calendar.ts";
import { listAgentNames, listMembers } from "../../../platform/database/policy.ts";
import { databaseBytes } from "../../../platform/database/size.ts";
import { listLimits } from "../../../platform/database/usage.ts";
import { commit } from "../../../platform/journal/commit.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import type { Services } from "../../../platform/services.ts";
import { wakeNotifications } from "../../notifications/deliver.ts";
import { listFailingChannels } from "../../notifications/queries/recipients.ts";
import { alertWrites, findRecipients, isToBeMailed, type Recipients } from "../../notifications/recipients.ts";
import { findShortage } from "../../payments/storage.ts";
import * as stored from "../queries/announcements.ts";
import { TROUBLES } from "../queries/attention.ts";
import { listAwaiting, totalAwaiting } from "../queries/inbox.ts";
import { countSetAside } from "../queries/set-aside.ts";
import { describeRefunds, MOST_DESCRIBED, type RefundNews, reviewNews, troubleKey, troubleNews } from "./refunds.ts";
import { type Keyed, ofConnections, ofLimits, ofPauses, ofStorage } from "./troubles.ts";

/** Stands for a workspace's id in what concerns them all. */
const DEPLOYMENT = "";
/** A passkey or a restore that is older than this is no longer news. */
const NEWS_MS = 7 * DAY_MS;
const WORKSPACES_AT_ONCE = 4;

interface Watched {
  workspace: Workspace;
  recipients: Recipients;
}

interface Changes {
  alerts: (Watched & { facts: AlertFacts })[];
  put: string[];
  drop: string[];
}

const mapOf = (rows: { key: string; at: number }[]): Announced => new Map(rows.map(({ key, at }) => [key, at]));
const hasAnyone = ({ channels, people }: Recipients): boolean => channels.length + people.length > 0;

/** `basis` was read before anything that the changes rest on. Whoever loses a race leaves the rest to the next sweep. */
async function commitChanges(
  services: Services,
  workspaceId: string,
  basis: Announced,
  changes: Changes,
): Promise<void> {
  const { alerts, put, drop } = changes;
  if (put.length + drop.length === 0) return;
  const now = services.now();
  const lastChange = basis.get(LAST_CHANGE_KEY) ?? 0;
  const change = Math.max(now, lastChange + 1);
  const sent = alerts.map(({ workspace: { id, name, mode }, recipients, facts }, index) => {
    const alert: Alert = { ...facts, workspace: { id, name, mode } };
    return alertWrites(recipients, alert, `${workspaceId} ${change} ${index}`, now);
  });
  const writes: Write[] = [
    ["dropAnnouncements", workspaceId, drop],
    ["putAnnouncements", workspaceId, put, now],
    ["putAnnouncements", workspaceId, [LAST_CHANGE_KEY], change],
    ...sent.flatMap((each) => each.writes),
  ];
  const { outcome } = await commit(services, {
    guards: [["announcementsUnchanged", { workspaceId, lastChange }]],
    writes,
  });
  if (outcome !== "committed") return;
  await wakeNotifications(
    services,
    sent.flatMap((each) => each.notifications),
  );
}

/** One summary of all that waits. */
async function reminderOf({ ledger }: Services, { id }: Workspace, now: number): Promise<RefundNews[]> {
  const [totals, first] = await ledger.batch([
    totalAwaiting(id, {}, now),
    listAwaiting(id, {}, { limit: MOST_DESCRIBED }, now),
  ]);
  return first.length > 0 ? [{ topic: "reminder", totals, ids: first.map(({ refund }) => refund.id) }] : [];
}

async function announceWorkspace(services: Services, { workspace: { id }, recipients }: Watched): Promise<void> {
  const { ledger, settings } = services;
  const now = services.now();
  const [announcedRows, [workspace], connections] = await ledger.batch([
    stored.listAnnounced(id),
    stored.listWatchedWorkspaces(id),
    stored.listWatchedConnections(id),
  ]);
  if (!workspace) return;
  const announced = mapOf(announcedRows);
  const scope = { workspaceId: id, connectionIds: connections.map((connection) => connection.id), customer: null };
  const remindsSince = remindsOfRequestsSince(workspace, announced, now);
  const [pending, oldest, members, limits, agents, setAsideCount, failing, ...lists] = await ledger.batch([
    stored.listPending(id),
    // Requests expire in the order in which they began to wait, so one row of the inbox's index tells.
    stored.findFirstToExpire(id, Math.max(now, (remindsSince ?? -Infinity) + workspace.reviewHours * HOUR_MS)),
    listMembers(id),
    listLimits(workspace, now),
    listAgentNames(id),
    countSetAside(id),
    listFailingChannels(id, settings),
    ...TROUBLES.filter((trouble) => trouble !== "paused").map((trouble) => stored.listTroubledBriefly(scope, trouble)),
  ]);

  const troubled = lists.flat();
  const waiting = [oldest, ...pending.map(({ refund }) => refund)].flatMap((refund) =>
    refund?.status === "awaiting_approval" ? [refund] : [],
  );
  const others: Keyed[] = [
    ...ofConnections(connections),
    ...ofPauses(workspace, settings.sendsPaused && workspace.archivedAt === null, setAsideCount),
    ...ofLimits(workspace, limits, waiting, [...agents, ...connections], now),
    ...failing.map(({ id, name }): Keyed => ({ key: `channel:${id}`, facts: { code: "channel_failing", name } })),
  ];
  const fresh = others.filter(({ key }) => !announced.has(key));
  const forReview = reviewNews(pending, announced, now);
  const inTrouble = troubleNews(troubled, announced, now);
  const isReminderDue =
    remindsSince !== null && oldest !== null && oldest.statusSince + reminderAgeMs(workspace) <= now;
  const news = [
    ...forReview.news,
    ...inTrouble.news,
    ...(isReminderDue ? await reminderOf(services, workspace, now) : []),
  ];
  const ofRefunds = await describeRefunds(services, { workspace, members, limits, agents }, news);

  const current = new Set([...others.map(({ key }) => key), ...troubled.map(troubleKey)]);
  await commitChanges(services, id, announced, {
    alerts: [...ofRefunds, ...fresh.map(({ facts }) => facts)].map((facts) => ({ workspace, recipients, facts })),
    put: [...fresh.map(({ key }) => key), ...inTrouble.keys, ...news.map(({ topic }) => lastSentKey(topic))],
    drop: [...forReview.keys, ...keysToForget(announced, current, now)],
  });
}

/** A passkey is news only in its holder's workspaces. A person in several gets one e-mail, and a channel one message. */
async function spread(services: Services, all: Watched[], facts: AlertFacts): Promise<Changes["alerts"]> {
  const holder = facts.code === "passkey_added" && !services.settings.ownerEmails.includes(facts.email) && facts.email;
  const members = holder ? await services.ledger.batch(all.map(({ workspace }) => listMembers(workspace.id))) : [];
  const theirs = all.filter((_, index) => members[index]?.some(({ email }) => email === holder));
  const told = new Set<string>();
  const isFirst = (destination: string): boolean => !told.has(destination) && Boolean(told.add(destination));
  const audience = audienceOf(facts);
  return (theirs.length > 0 ? theirs : all).map(({ workspace, recipients }) => {
    const channels = recipients.channels.filter(({ secretName }) => isFirst(secretName));
    const people = recipients.people.filter((person) => isToBeMailed(person, audience) && isFirst(person.email));
    return { workspace, recipients: { channels, people }, facts };
  });
}

async function announceDeployment(services: Services, all: Watched[]): Promise<void> {
  const now = services.now();
  const [announcedRows, passkeys, restores, size] = await services.ledger.batch([
    stored.listAnnounced(DEPLOYMENT),
    stored.listPasskeysSince(now - NEWS_MS),
    stored.listRestoresSince(now - NEWS_MS),
    databaseBytes(),
  ]);
  const announced = mapOf(announcedRows);
  const current: Keyed[] = [
    ...passkeys.map(
      ({ fingerprint, createdAt, email }): Keyed => ({
        key: `passkey:${fingerprint}:${createdAt}`,
        facts: { code: "passkey_added", email },
      }),
    ),
    ...restores.map(({ at }): Keyed => ({ key: `restored:${at}`, facts: { code: "restored" } })),
    ...ofStorage(await findShortage(services, "history", size)),
  ];
  const fresh = current.filter(({ key }) => !announced.has(key));
  await commitChanges(services, DEPLOYMENT, announced, {
    alerts: (await pMap(fresh, ({ facts }) => spread(services, all, facts), { concurrency: 1 })).flat(),
    put: fresh.map(({ key }) => key),
    drop: keysToForget(announced, new Set(current.map(({ key }) => key)), now),
  });
}

/** So that a lone request goes out at once. During a burst this reads a few rows, and leaves the summary to the sweep. */
export async function announceAtOnce(services: Services, workspaceId: string, topic: ReviewTopic): Promise<void> {
  const [lastSent, [workspace]] = await services.ledger.batch([
    stored.listLastSent(workspaceId),
    stored.listWatchedWorkspaces(workspaceId),
  ]);
  if (!workspace || isGathering(mapOf(lastSent), topic, services.now())) return;
  await announceWorkspace(services, { workspace, recipients: await findRecipients(services, workspaceId) });
}

/** Where nobody would hear, nothing counts as announced, so a first channel learns of the troubles that stand. */
export async function sweepAnnouncements(services: Services): Promise<void> {
  const workspaces = await services.ledger.run(stored.listWatchedWorkspaces());
  const options = { concurrency: WORKSPACES_AT_ONCE, stopOnError: false };
  const watch = async (workspace: Workspace): Promise<Watched> => ({
    workspace,
    recipients: await findRecipients(services, workspace.id),
  });
  const heard = (await pMap(workspaces, watch, options)).filter(({ recipients }) => hasAnyone(recipients));
  if (heard.length === 0) return;
  const tasks = [
    () => announceDeployment(services, heard),
    ...heard.map((each) => () => announceWorkspace(services, each)),
  ];
  await pMap(tasks, (task) => task(), options);
}
