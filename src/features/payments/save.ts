/** Commits changes to stored payments, in entries of bounded size. What changes nothing stays out of the journal. */

import { lastReadAt, type Payment } from "../../core/payment/payment.ts";
import { type Connection, importsWholeAccount } from "../../core/policy/policy.ts";
import { Refused } from "../../core/refusal.ts";
import type { Query } from "../../platform/database/ledger.ts";
import { commit, stillHolds } from "../../platform/journal/commit.ts";
import type { Condition, Write } from "../../platform/journal/entry.ts";
import { CONFLICT, type Conflict, retryOnConflict } from "../../platform/optimistic-retry.ts";
import type { Services } from "../../platform/services.ts";
import { eraserFor } from "./erase.ts";
import { keepRefundsOfSaved } from "./erased-refunds.ts";
import { findConnection } from "./queries/connections.ts";
import { readMarking } from "./queries/erasure-marks.ts";
import { hasSameFacts, markChecked, type PaymentBasis, savingOf } from "./queries/payments.ts";
import type { PaymentRecord } from "./queries/search.ts";

const MAX_TRIES = 10;
/** In characters of JSON. D1 takes 2 MB a value, a character can take three bytes, and search terms outgrow their text. */
const MAX_ENTRY_LENGTH = 200_000;

export interface Saver {
  connection: Connection;
  /** What must still be true of whoever asked for this. */
  guards?: Condition[];
  /** The merchant's backend named it, so it is added whatever the scope. */
  isFromBackend?: boolean;
}

export interface Change extends PaymentRecord {
  previous: Stored["payment"] | null;
  stepId: string | null;
  /** Its search terms and customer keys are written even if they look unchanged. */
  mustIndex?: boolean;
}

export interface Stored extends PaymentRecord, Pick<Change, "stepId"> {
  payment: Payment & Pick<PaymentBasis, "revision">;
}

type Plan = (stored: Stored[]) => Change[];

/** An erasure of its customer has caught up with a stored payment, whose refunds and journal entries must follow. */
const isNewlyErased = ({ payment, previous }: Change): boolean =>
  previous?.erasedAt === null && payment.erasedAt !== null;

const isNews = ({ payment, previous, mustIndex }: Change): boolean =>
  Boolean(mustIndex) || previous === null || !hasSameFacts(payment, previous);

function stillAsRead(changes: Change[]): Condition {
  const bases = changes.map(({ payment: { id }, previous, stepId }) => ({
    id,
    stepId,
    readAt: previous?.readAt ?? null,
    revision: previous?.revision ?? null,
  }));
  return ["paymentsUnchanged", { bases }];
}

/** False if the guards fail. The journal is asked, because a restored ledger may only look as if it had these facts. */
export async function confirmUnchanged(services: Services, unchanged: Change[], guards: Condition[]): Promise<boolean> {
  if (unchanged.length === 0) return true;
  if (!(await stillHolds(services, [stillAsRead(unchanged), ...guards]))) return false;
  const reads = unchanged.flatMap(({ payment: { id, readAt }, previous }) =>
    previous && readAt > lastReadAt(previous) ? { id, readAt, revision: previous.revision } : [],
  );
  if (reads.length > 0) await services.ledger.run(markChecked({ reads }));
  return true;
}

async function saveInHalves(
  services: Services,
  saver: Saver,
  find: Query<Stored[]>,
  plan: Plan,
  ids: string[],
): Promise<Change[]> {
  const middle = Math.ceil(ids.length / 2);
  const saved: Change[] = [];
  for (const half of [ids.slice(0, middle), ids.slice(middle)]) {
    const planHalf: Plan = (stored) => plan(stored).filter(({ payment }) => half.includes(payment.id));
    saved.push(...(await save(services, saver, find, planHalf)));
  }
  return saved;
}

function refuseAsBusy(): never {
  throw Refused.from({ reason: "busy", because: "payment_kept_changing" });
}

async function trySaving(
  services: Services,
  saver: Saver,
  find: Query<Stored[]>,
  plan: Plan,
): Promise<Change[] | Conflict> {
  const { connection, guards: callerGuards = [], isFromBackend } = saver;
  const [stored, marking, current] = await services.ledger.batch([
    find,
    readMarking(connection),
    findConnection(connection.id),
  ]);
  // Only a restored ledger lacks a connection's workspace.
  if (!marking) return refuseAsBusy();
  // While the provider was being read, the connection may have been narrowed, archived, or deleted and made again.
  if (current?.workspaceId !== connection.workspaceId || current.deletedAt !== null) return [];
  const mayAdd = isFromBackend ? current.archivedAt === null : importsWholeAccount(current);
  const planned = plan(stored).filter(({ previous }) => mayAdd || previous !== null);
  if (planned.length === 0) return [];
  const eraseIfMarked = await eraserFor(
    services,
    connection.id,
    marking,
    planned.map(({ payment }) => payment),
  );
  const changes = planned.map((change) => ({ ...change, payment: eraseIfMarked(change.payment) }));
  const beingErased = planned.filter(({ payment }, index) => payment.erasedAt !== changes[index]?.payment.erasedAt);
  const { news = [], unchanged = [] } = Object.groupBy(changes, (change) => (isNews(change) ? "news" : "unchanged"));
  const writes: Write[] = [
    ["savePayments", news.map(({ payment, previous, mustIndex }) => savingOf(payment, previous, mustIndex))],
    ...keepRefundsOfSaved(marking.salt, beingErased, services.now()),
    ...news
      .filter(isNewlyErased)
      .map(({ payment }): Write => ["eraseLater", { paymentId: payment.id, dueAt: services.now() }]),
  ];
  const ids = [...new Set(changes.map(({ payment }) => payment.id))];
  if (ids.length > 1 && JSON.stringify(writes).length > MAX_ENTRY_LENGTH)
    return saveInHalves(services, saver, find, plan, ids);

  // Every erasure moves the policy's version, and so does every change to the connection.
  const guards: Condition[] = [
    ["policyUnchanged", { id: connection.workspaceId, policyVersion: marking.policyVersion }],
    ...callerGuards,
  ];
  if (!(await confirmUnchanged(services, unchanged, guards))) return CONFLICT;
  if (news.length === 0) return changes;
  const proposal = { guards: [stillAsRead(news), ...guards], writes, isBackground: changes.length > 1 };
  return (await commit(services, proposal)).outcome === "committed" ? changes : CONFLICT;
}

/** Saves what `plan` makes of the stored payments, and plans again if one of them changed meanwhile. */
export function save(services: Services, saver: Saver, find: Query<Stored[]>, plan: Plan): Promise<Change[]> {
  return retryOnConflict({ maxTries: MAX_TRIES, giveUp: refuseAsBusy }, () => trySaving(services, saver, find, plan));
}
