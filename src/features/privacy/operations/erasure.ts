/** Erasing a customer, and the period after which that happens by itself. */

import { customerKeyOf, ownersOf } from "../../../core/payment/customers.ts";
import { markOf } from "../../../core/payment/erasure.ts";
import type { Payment } from "../../../core/payment/payment.ts";
import { PAYMENT_NOT_FOUND, Refused } from "../../../core/refusal.ts";
import type { ErasureStopped } from "../../../core/refusals/reasons.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import { commitChange } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type Actor, operation, readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import { CONFLICT, type Conflict, retryOnConflict } from "../../../platform/optimistic-retry.ts";
import type { Services } from "../../../platform/services.ts";
import { failsCheck } from "../../auth/queries/actors.ts";
import { eraseChunk } from "../../payments/erase.ts";
import { reindexPayments } from "../../payments/jobs/reindex.ts";
import { findPayment } from "../../payments/queries/search.ts";
import { allAreIndexed } from "../../payments/queries/unindexed.ts";
import {
  countErasable,
  countSpared,
  listErasable,
  listOpenRefunds,
  listPayers,
  type Spared,
  type Subject,
} from "../queries/erasable.ts";

const MAX_LOST_RACES = 10;
const MAX_OTHER_IDENTIFIERS = 20;
export const RETENTION_DAYS = { least: 30, most: 3650 };

function subjectOf(actor: Actor, identifiers: string[], paymentId: string | null): Subject {
  return { ...scopeOf(actor), customer: identifiers.map(customerKeyOf), paymentId };
}

function firstWrites(actor: Actor, { workspaceId, connectionIds, customer }: Subject, at: number): Write[] {
  const hashes = customer.map((key) => markOf(actor.workspace.salt, key));
  const who = actor.kind === "member" ? actor.email : actor.agent.id;
  return [
    ["markErased", { connectionIds, hashes, at }],
    ["eraseStrayRefusals", { workspaceId, before: at + 1 }],
    ["logChange", { workspaceId, at, actor: who, action: { code: "customer_erased" } }],
  ];
}

function stopped(cause: ErasureStopped["cause"], hasBegun?: boolean): Refused {
  return Refused.from({ reason: "erasure_stopped", cause, hasBegun });
}

/** Until every payment is indexed, some of the customer's might not be found. */
async function finishIndexing(services: Services): Promise<void> {
  if (await reindexPayments(services)) return;
  throw stopped({ code: "indexing" });
}

/** It reads again after the marks are in place, and so finds a payment that was recorded just before them. */
async function erase(services: Services, actor: Actor, subject: Subject): Promise<Wire.CustomerErasure> {
  const erased = { payments: 0, refunds: 0 };
  let isMarked = false;
  const eraseTheRest = async (): Promise<Wire.CustomerErasure | Conflict> => {
    const [chunk, [open], someAreUnindexed, ...unmet] = await services.ledger.batch([
      listErasable(subject),
      listOpenRefunds(subject),
      allAreIndexed({}),
      ...actor.callerChecks.map(failsCheck),
    ]);
    if (someAreUnindexed) {
      await finishIndexing(services);
      return CONFLICT;
    }
    // From a page, nothing left means that a second press got there first.
    if (chunk.length === 0 && (isMarked || subject.paymentId !== null)) return erased;
    if (unmet.includes(true)) throw stopped({ code: "access_changed" }, isMarked);
    if (open) throw stopped({ code: "open_refund", refundId: open.id }, isMarked);
    const isErased = await eraseChunk(services, subject.workspaceId, chunk, {
      guards: [...actor.callerChecks, ["noneIsErased", { ids: chunk.map(({ id }) => id) }]],
      writes: isMarked ? [] : firstWrites(actor, subject, services.now()),
    });
    if (!isErased) return CONFLICT;
    isMarked = true;
    erased.payments += chunk.length;
    erased.refunds += chunk.flatMap(({ refunds }) => refunds).length;
    return eraseTheRest();
  };
  const giveUp = (): never => {
    throw stopped({ code: "kept_changing" }, isMarked);
  };
  return retryOnConflict({ maxTries: MAX_LOST_RACES, giveUp }, eraseTheRest);
}

export const eraseCustomer = operation({
  allow: ["recorder"],
  input: { customer: fields.customer },
  run: (services, actor, { customer }) => erase(services, actor, subjectOf(actor, customer, null)),
});

interface Extent extends Wire.CustomerErasure {
  payment: Payment;
  openRefundIds: string[];
}

export interface ErasurePreview extends Extent {
  /** E-mail addresses and customer ids that are on these payments too. The erasure does not go by them. */
  others: ({ identifier: string } & Spared)[];
  /** How many more there are than `others` holds. */
  othersLeftOut: number;
}

async function extentOf(services: Services, actor: Actor, paymentId: string): Promise<Extent> {
  await finishIndexing(services);
  const record = await services.ledger.run(findPayment(scopeOf(actor), paymentId));
  if (!record) throw Refused.from(PAYMENT_NOT_FOUND);
  const { payment } = record;
  const subject = subjectOf(actor, ownersOf(payment), payment.id);
  const [counts, open] = await services.ledger.batch([countErasable(subject), listOpenRefunds(subject)]);
  return { payments: 0, refunds: 0, ...counts, payment, openRefundIds: open.map(({ id }) => id) };
}

async function preview(services: Services, actor: Actor, paymentId: string): Promise<ErasurePreview> {
  const extent = await extentOf(services, actor, paymentId);
  const subject = subjectOf(actor, ownersOf(extent.payment), extent.payment.id);
  const payers = await services.ledger.run(listPayers(subject));
  const byKey = new Map(payers.flatMap(ownersOf).map((identifier) => [customerKeyOf(identifier), identifier]));
  for (const key of subject.customer) byKey.delete(key);
  const identifiers = [...byKey.values()].slice(0, MAX_OTHER_IDENTIFIERS);
  const spared = await services.ledger.batch(
    identifiers.map((each) => countSpared(subject, subjectOf(actor, [each], null))),
  );
  return {
    ...extent,
    others: identifiers.map((identifier, index) => ({ identifier, payments: 0, paymentId: null, ...spared[index] })),
    othersLeftOut: byKey.size - identifiers.length,
  };
}

export const previewErasure = readOperation({
  allow: ["owner"],
  input: { paymentId: fields.paymentId },
  run: (services, actor, { paymentId }) => preview(services, actor, paymentId),
});

export const erasePayer = operation({
  allow: ["owner"],
  /** `payments` is the number that the preview showed. */
  input: { paymentId: fields.paymentId, payments: fields.integer(1, Number.MAX_SAFE_INTEGER) },
  async run(services, actor, { paymentId, payments }): Promise<void> {
    const { payment, ...found } = await extentOf(services, actor, paymentId);
    if (found.payments > payments) {
      throw new Refused("stale_review", "This customer has more payments than the page showed. Nothing was erased.");
    }
    await erase(services, actor, subjectOf(actor, ownersOf(payment), payment.id));
  },
});

export const saveRetention = operation({
  allow: ["owner"],
  input: { retentionDays: fields.integer(RETENTION_DAYS.least, RETENTION_DAYS.most).optional() },
  run: (services, actor, { retentionDays = null }) =>
    commitChange(services, actor, {
      action: { code: "retention_changed" },
      before: { retentionDays: actor.workspace.retentionDays },
      after: { retentionDays },
      writes: [["updateWorkspace", actor.workspace.id, { retentionDays }]],
    }),
});
