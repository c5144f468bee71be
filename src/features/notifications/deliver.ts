import { isStillNews } from "../../core/notifications.ts";
import { refundPath } from "../../core/paths.ts";
import { DAY_MS, HOUR_MS, SECOND_MS } from "../../core/time/calendar.ts";
import { commitWrites } from "../../platform/journal/commit.ts";
import { enqueue, type Services, wakeUpDelaySeconds } from "../../platform/services.ts";
import { slackMessage, webhookMessage } from "./messages.ts";
import { post } from "./post.ts";
import { claimNotice, findNoticeContext, listDueNotices, type Notification } from "./queries/notifications.ts";

const GIVE_UP_AFTER_MS = 3 * DAY_MS;
/** Retries last three days. If those passed in an outage of our own, the channel still gets this many tries. */
const FEWEST_TRIES = 8;

/** Sends a wake-up message for those that are due soon. The sweeper finds the rest. */
export async function wakeNotifications(
  services: Services,
  notices: readonly Pick<Notification, "id" | "targetId" | "dueAt">[],
): Promise<void> {
  const messages = notices.flatMap(({ id, targetId, dueAt }) => {
    const delaySeconds = wakeUpDelaySeconds(dueAt, services.now());
    return delaySeconds === null ? [] : [{ body: { type: "notice" as const, id, targetId }, delaySeconds }];
  });
  if (messages.length > 0) await services.backgroundQueue.sendBatch(messages);
}

function afterFailure(notice: Notification, now: number): Pick<Notification, "state" | "dueAt"> {
  const giveUpAt = notice.firstDueAt + GIVE_UP_AFTER_MS;
  if (now >= giveUpAt && notice.tries >= FEWEST_TRIES) return { state: "failed", dueAt: null };
  const waitMs = Math.min(5 * SECOND_MS * 3 ** (notice.tries - 1), 6 * HOUR_MS);
  return { state: "waiting", dueAt: now < giveUpAt ? Math.min(now + waitMs, giveUpAt) : now + waitMs };
}

export async function deliverNotification(services: Services, id: string): Promise<void> {
  const { ledger, now } = services;
  const position = await services.journal().position();
  const [notice, context] = await ledger.batch([claimNotice({ id, position }, now()), findNoticeContext(id)]);
  if (!notice) return;
  const { topic, snapshot, createdAt } = notice;
  if (!context || !isStillNews(topic, context.refund, createdAt)) {
    await commitWrites(services, [["recordDelivery", { id, state: "dropped", result: null, dueAt: null }]]);
    return;
  }

  const reviewUrl = services.settings.publicUrl + refundPath(snapshot.id);
  const message =
    topic === "status" || topic === "question"
      ? webhookMessage(topic, snapshot, createdAt, reviewUrl)
      : slackMessage(topic, snapshot, reviewUrl);
  const { problem: result } = await post(services, context.target, id, message);
  const next = result === null ? ({ state: "delivered", dueAt: null } as const) : afterFailure(notice, now());
  await commitWrites(services, [["recordDelivery", { id, result, ...next }]]);
  await wakeNotifications(services, [{ ...notice, ...next }]);
}

export async function sweepNotifications(services: Services): Promise<void> {
  const due = await services.ledger.run(listDueNotices(services.now()));
  await enqueue(
    services.backgroundQueue,
    due.map((notice) => ({ type: "notice" as const, ...notice })),
  );
}
