/** Runs the commands of one refund, one at a time: read, decide, commit. The Durable Object is a shell around this. */

import { SECOND_MS } from "../core/calendar.ts";
import { decide } from "../core/machine/decide.ts";
import type { Accepted, Step } from "../core/machine/types.ts";
import type { Refund, SendNote } from "../core/refund.ts";
import { PAYMENT_NOT_FOUND, REFUND_NOT_FOUND } from "../core/refusal.ts";
import { isGuardFailure } from "../ledger/guards.ts";
import { updatePaymentState } from "../ledger/payments.ts";
import { findRefund } from "../ledger/refund-search.ts";
import type { StoredSituation } from "../ledger/situation.ts";
import { commitStep, identifyNotices, isCommitted, reschedule } from "../ledger/steps.ts";
import { hintNotices } from "../notices/deliver.ts";
import type { RefundHint } from "../protocol/hints.ts";
import type { Call, RefundObject, Reply } from "../protocol/refund-object.ts";
import { hintDelaySeconds, logFailure, type Services } from "../services.ts";
import { afterStep, loadSituation, toSituation } from "./situations.ts";

/** Each round lost to another refund of the payment means that one moved on, so this is how many may race. */
const MAX_ROUNDS = 100;
/** An agent that is told "busy" can ask again, so it is not kept waiting. */
const REQUEST_PATIENCE_MS = 1500;
const FEWEST_ROUNDS = 10;
const MEMORY_LIFETIME_MS = 10 * SECOND_MS;

export interface NoteStore {
  get(): SendNote | undefined;
  put(note: SendNote): void;
}

export class RefundRunner implements RefundObject {
  readonly #id: string;
  readonly #services: Services;
  readonly #notes: NoteStore;
  readonly #waiters = new Set<() => void>();
  /** Awaiting D1 lets other calls into the object, so commands queue behind this promise. */
  #lock: Promise<unknown> = Promise.resolve();
  /** The ledger as the last step left it. The next step can skip its read, because a stale basis aborts the commit. */
  #memory: { stored: StoredSituation; until: number } | null = null;

  constructor(id: string, services: Services, notes: NoteStore) {
    this.#id = id;
    this.#services = services;
    this.#notes = notes;
  }

  execute(call: Call): Promise<Reply> {
    const reply = this.#lock.then(() => this.#run(call));
    this.#lock = reply.catch(() => undefined);
    return reply;
  }

  async waitForChange(version: number, timeoutMs: number): Promise<void> {
    let wake = (): void => undefined;
    const woken = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const timer = setTimeout(wake, timeoutMs);
    this.#waiters.add(wake);
    try {
      // Checked after registering, so that a change in between is not missed.
      const refund = this.#remembered()?.refund ?? (await this.#services.ledger.run(findRefund(this.#id)))?.refund;
      if (refund && refund.version <= version) await woken;
    } finally {
      clearTimeout(timer);
      this.#waiters.delete(wake);
    }
  }

  #remembered(): StoredSituation | null {
    return this.#memory && this.#services.now() < this.#memory.until ? this.#memory.stored : null;
  }

  async #run(call: Call): Promise<Reply> {
    const services = this.#services;
    const note = this.#notes.get() ?? null;
    const giveUpAt = call.command.type === "request" ? services.now() + REQUEST_PATIENCE_MS : Number.POSITIVE_INFINITY;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const remembered = round === 0 && !call.workspace ? this.#remembered() : null;
      this.#memory = remembered && this.#memory;
      const stored = remembered ?? (await loadSituation(services, this.#id, call, note));
      if (!stored) return { refusal: call.command.type === "request" ? PAYMENT_NOT_FOUND : REFUND_NOT_FOUND };

      const decision = decide(toSituation(services, stored, note), call.command, services.now());
      const isSafeFromMemory =
        decision.kind === "step" || (decision.kind === "unchanged" && call.command.type === "wake" && decision.task);
      if (remembered && !isSafeFromMemory) continue;
      if (decision.kind === "refused") return { refusal: decision.refusal };

      if (decision.kind !== "step") {
        await this.#writeWithoutEvent(decision, stored);
      } else if (!(await this.#commit(decision, stored))) {
        if (round >= FEWEST_ROUNDS && services.now() > giveUpAt) break;
        // Spreads out the refunds that lost the same race.
        if (round > 1) await services.sleep(Math.random() * Math.min(round * 4, 40));
        continue;
      } else if (decision.precedesCommand) {
        continue;
      }

      const { refund, task, twinsToRead } = decision;
      const payment = { ...stored.payment, ...decision.paymentState };
      // The runtime holds the reply back until this is durable, so no send can start without it.
      if (task === "send") this.#notes.put({ refund, payment });
      return { refund, payment, connection: stored.connection, changed: decision.kind === "step", task, twinsToRead };
    }
    return {
      refusal: {
        code: "busy",
        detail: "Too many calls are racing on this payment. Try again with the same requestKey.",
      },
    };
  }

  async #writeWithoutEvent(decision: Accepted, stored: StoredSituation): Promise<void> {
    const { refund, paymentState } = decision;
    const writes = paymentState ? [updatePaymentState({ ...paymentState, id: stored.payment.id })] : [];
    if (decision.kind === "rescheduled") writes.push(reschedule(refund));
    if (writes.length === 0) return;
    this.#memory = null;
    await this.#services.ledger.batch(writes);
    if (decision.kind === "rescheduled") this.#hint(refund, null);
  }

  /** False if the step was decided on a read that no longer holds. */
  async #commit(step: Step & Accepted, stored: StoredSituation): Promise<boolean> {
    const services = this.#services;
    const stepId = crypto.randomUUID();
    const writes = commitStep(step, stored, stepId);
    if (step.paymentState) writes.push(updatePaymentState({ ...step.paymentState, id: stored.payment.id }));
    this.#memory = null;
    try {
      await services.ledger.batch(writes);
    } catch (error) {
      if (isGuardFailure(error)) return false;
      if (!(await services.ledger.run(isCommitted(stored, stepId)))) throw error;
    }

    const { refund, event } = step;
    this.#memory = {
      stored: afterStep(stored, refund, step.paymentState, stepId),
      until: services.now() + MEMORY_LIFETIME_MS,
    };
    services.log({
      event: `refund.${event.type}`,
      refundId: refund.id,
      workspaceId: refund.workspaceId,
      paymentId: refund.paymentId,
      from: stored.refund?.status ?? null,
      to: refund.status,
      attempt: refund.sending.attempt,
    });
    for (const wake of this.#waiters) wake();
    if (step.task !== "send") this.#hint(refund, step.unblocks);
    this.#mayBeLost(hintNotices(services, identifyNotices(step, stepId)));
    return true;
  }

  #hint(refund: Refund, unblocks: string | null): void {
    const messages: { body: RefundHint; delaySeconds?: number }[] = [];
    const delaySeconds = hintDelaySeconds(refund.dueAt, this.#services.now());
    if (delaySeconds !== null) messages.push({ body: { refundId: refund.id }, delaySeconds });
    if (unblocks) messages.push({ body: { refundId: unblocks, cued: true } });
    if (messages.length > 0) this.#mayBeLost(this.#services.refundQueue.sendBatch(messages));
  }

  /** No caller waits for a hint. If one is lost, the sweeper makes up for it. */
  #mayBeLost(hint: Promise<unknown>): void {
    const services = this.#services;
    services.defer(hint.catch((error: unknown) => logFailure(services, "hint.lost", error, { refundId: this.#id })));
  }
}
