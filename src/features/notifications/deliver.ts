import { audienceOf, wordAlert } from "../../core/alerts.ts";
import { type Channel, isStillNews } from "../../core/notifications.ts";
import type { Refund } from "../../core/refund/refund.ts";
import { DAY_MS, HOUR_MS, SECOND_MS } from "../../core/time/calendar.ts";
import { commitWrites } from "../../platform/journal/commit.ts";
import type { Write } from "../../platform/journal/entry.ts";
import { enqueue, type Services, wakeUpDelaySeconds } from "../../platform/services.ts";
import type { Attempt, Message } from "./channels/channel.ts";
import type { Mailbox } from "./channels/email.ts";
import { send } from "./channels/registry.ts";
import {
  claimNotification,
  findNotificationContext,
  listDueNotifications,
  type Notification,
} from "./queries/notifications.ts";
import { findRecipients, isToBeMailed } from "./recipients.ts";
import { wordRefund } from "./refund-words.ts";

const GIVE_UP_AFTER_MS = 3 * DAY_MS;
/** Retries last three days. If those passed in an outage of our own, the channel still gets this many tries. */
const FEWEST_TRIES = 8;

/** Sends a wake-up message for those that are due soon. The sweeper finds the rest. */
export async function wakeNotifications(
  services: Services,
  notifications: readonly Pick<Notification, "id" | "targetId" | "dueAt">[],
): Promise<void> {
  const now = services.now();
  const soon = notifications.filter(({ dueAt }) => wakeUpDelaySeconds(dueAt, now) !== null);
  await enqueue(
    services.backgroundQueue,
    soon.map(({ id, targetId }) => ({ type: "notice" as const, id, targetId })),
    (index) => wakeUpDelaySeconds(soon[index]?.dueAt ?? null, now) ?? 0,
  );
}

function afterAttempt(
  notification: Notification,
  attempt: Attempt,
  now: number,
): Pick<Notification, "state" | "dueAt"> {
  if (attempt.problem === null) return { state: "delivered", dueAt: null };
  const { mostTries = Number.POSITIVE_INFINITY, leastWaitMs = 0 } = attempt.retry ?? {};
  const giveUpAt = notification.firstDueAt + GIVE_UP_AFTER_MS;
  const isTooLate = now >= giveUpAt && notification.tries >= FEWEST_TRIES;
  if (isTooLate || notification.tries >= mostTries) return { state: "failed", dueAt: null };
  const waitMs = Math.max(leastWaitMs, Math.min(5 * SECOND_MS * 3 ** (notification.tries - 1), 6 * HOUR_MS));
  return { state: "waiting", dueAt: now < giveUpAt ? Math.min(now + waitMs, giveUpAt) : now + waitMs };
}

/** Null once it should not go: its channel was removed, its news is stale, or its person left or turned e-mail off. */
async function destinationOf(
  services: Services,
  notification: Notification,
  context: { channel: Channel; refund: Refund } | null,
): Promise<Channel | Mailbox | null> {
  if (notification.topic !== "alert") {
    return context && isStillNews(notification.topic, context.refund) ? context.channel : null;
  }
  if (notification.recipient === null) return context?.channel ?? null;
  const { people } = await findRecipients(services, notification.snapshot.workspace.id);
  const person = people.find(({ email }) => email === notification.recipient);
  return person && isToBeMailed(person, audienceOf(notification.snapshot))
    ? { kind: "email", address: person.email }
    : null;
}

function messageOf({ id, createdAt: at, topic, snapshot }: Notification, publicUrl: string): Message {
  if (topic === "alert") return { id, at, words: wordAlert(snapshot, publicUrl) };
  return { id, at, words: wordRefund(topic, snapshot, publicUrl), event: { topic, snapshot } };
}

export async function deliverNotification(services: Services, id: string): Promise<void> {
  const { ledger, now } = services;
  const position = await services.journal().position();
  const [notification, context] = await ledger.batch([
    claimNotification({ id, position }, now()),
    findNotificationContext(id),
  ]);
  if (!notification) return;
  const destination = await destinationOf(services, notification, context);
  if (!destination) {
    await commitWrites(services, [["recordDelivery", { id, state: "dropped", result: null, dueAt: null }]]);
    return;
  }

  const attempt = await send(services, destination, messageOf(notification, services.settings.publicUrl));
  const next = afterAttempt(notification, attempt, now());
  const { problem } = attempt;
  const { targetId, recipient } = notification;
  const isLasting = next.state === "failed" || attempt.retry?.leastWaitMs !== undefined;
  const health: Write =
    problem === null
      ? ["clearChannelFailure", { targetId }]
      : ["recordChannelFailure", { targetId, recipient, since: now(), problem, isLasting }];
  await commitWrites(services, [["recordDelivery", { id, result: problem, ...next }], health]);
  await wakeNotifications(services, [{ ...notification, ...next }]);
}

export async function sweepNotifications(services: Services): Promise<void> {
  const due = await services.ledger.run(listDueNotifications(services.now()));
  await enqueue(
    services.backgroundQueue,
    due.map((notification) => ({ type: "notice" as const, ...notification })),
  );
}
