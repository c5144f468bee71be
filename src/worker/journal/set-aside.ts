/**
 * Work that was done on a damaged database may not fit the restored one. Such a write is marked in its batch, and
 * every replay records it for an owner in place of running it. A refund's step is set aside whole, with that refund's
 * later steps. Of any other entry only the write that fails is, so a revocation or an erasure beside it takes effect.
 */
import type { Refund, SetAsideSteps } from "../../core/refund/refund.ts";
import { reserveRefund } from "../../features/refunds/queries/steps.ts";
import {
  markStepsSetAside,
  recordSetAside,
  type SetAsideEntry,
  takeAmountSent,
} from "../../features/review/queries/set-aside.ts";
import type { Query } from "../../platform/database/ledger.ts";
import { advancePolicy } from "../../platform/database/policy.ts";
import type { Entry, Write } from "../../platform/journal/entry.ts";
import { writesOf } from "./entries.ts";
import { type Batch, entriesOf, type Log, type Position } from "./log.ts";

export interface ReplayedWrite {
  /** Absent if these queries stand in for what was set aside. */
  position?: Position;
  queries: Query[];
}

type ArgumentOf<Name extends Write[0]> = Extract<Write, [Name, ...unknown[]]>[1];

function argumentsOf<Name extends Write[0]>({ writes }: Entry, name: Name): ArgumentOf<Name>[] {
  return writes.flatMap((write) => (write[0] === name ? [write[1] as ArgumentOf<Name>] : []));
}

const refundIdsOf = (entry: Entry): string[] => argumentsOf(entry, "insertEvent").map(({ refundId }) => refundId);
const queriesOf = (write: Write): Query[] => writesOf({ guards: [], writes: [write] });

function summaryOf(refund: Omit<Refund, "paymentId">, paymentId: string): SetAsideSteps {
  const { status, version, providerRefundId, sending, failure } = refund;
  const wasRefused = failure?.code === "provider_refused";
  return { paymentId, status, version, attempt: sending.attempt, providerRefundId, wasRefused };
}

/** Each refund keeps its row, and so its key. Its object settles it at its next step. */
function inPlaceOfSteps(entry: Entry, id: string, foundAt: number): Query[] {
  const requested = argumentsOf(entry, "insertRefund");
  const states = [...requested, ...argumentsOf(entry, "updateRefund")] as Refund[];
  const perEvent = argumentsOf(entry, "insertEvent").flatMap((event, index): Query[] => {
    const { workspaceId, paymentId, refundId, at, type, status, actor } = event;
    const last = states.findLast((state) => state.id === refundId);
    const amountMinor = requested.find((refund) => refund.id === refundId)?.amountMinor;
    const facts = { kind: "step", type, status, actor, amountMinor, foundAt } as const;
    return [
      recordSetAside({ id: `${id}.${index}`, workspaceId, refundId, at, facts }),
      advancePolicy(workspaceId),
      ...(type === "sent" ? [takeAmountSent(workspaceId, refundId, paymentId)] : []),
      ...(last ? [markStepsSetAside(refundId, summaryOf(last, paymentId), at)] : []),
    ];
  });
  const kept = entry.writes.filter(([name]) => name === "eraseLater" || name === "spendNonce");
  return [...requested.flatMap(reserveRefund), ...perEvent, ...kept.flatMap(queriesOf)];
}

function inPlaceOfWrite(entry: Entry, [name]: Write, id: string, at: number, foundAt: number): Query[] {
  const [change] = argumentsOf(entry, "logChange");
  const facts: SetAsideEntry["facts"] = { kind: "write", name, actor: change?.actor, action: change?.action, foundAt };
  return [recordSetAside({ id, workspaceId: change?.workspaceId ?? null, refundId: null, at, facts })];
}

export function replayedWrites(batch: Batch): ReplayedWrite[] {
  return entriesOf(batch).flatMap((entry, entryIndex): ReplayedWrite[] => {
    const marked = (batch.setAside ?? []).filter((position) => position.entry === entryIndex);
    const id = `${batch.id}.${entryIndex}`;
    if (marked[0] && refundIdsOf(entry).length > 0) return [{ queries: inPlaceOfSteps(entry, id, marked[0].foundAt) }];
    return entry.writes.map((write, writeIndex) => {
      const mark = marked.find((position) => position.write === writeIndex);
      return mark
        ? { queries: inPlaceOfWrite(entry, write, `${id}.${writeIndex}`, batch.at, mark.foundAt) }
        : { position: { entry: entryIndex, write: writeIndex }, queries: queriesOf(write) };
    });
  });
}

/** Marks the write and, if it belongs to a step, every later step of that refund and of any that took its place. */
export function setAside(log: Log, first: Batch, position: Position, now: number): void {
  const refundIds = new Set(
    entriesOf(first)
      .slice(position.entry, position.entry + 1)
      .flatMap(refundIdsOf),
  );
  const laterStepsIn = (batch: Batch, fromEntry: number): Position[] =>
    entriesOf(batch).flatMap((entry, index) => {
      const own = refundIdsOf(entry);
      if (index < fromEntry || !own.some((id) => refundIds.has(id))) return [];
      for (const id of own) refundIds.add(id);
      return { entry: index, write: 0 };
    });

  log.transaction(() => {
    log.setAside(first, [position, ...laterStepsIn(first, position.entry + 1)], now);
    if (refundIds.size === 0) return;
    for (const batch of log.confirmedAfter(first)) {
      // Searching the text is much faster than parsing it.
      if ([...refundIds].some((id) => batch.entries.includes(id))) log.setAside(batch, laterStepsIn(batch, 0), now);
    }
  });
}
