/** Runs the commands of one refund, one at a time: read, decide, commit. The Durable Object is a shell around this. */

import type { PasskeyUse } from "../../core/passkeys.ts";
import { decide } from "../../core/refund/machine/decide.ts";
import { overdueStep } from "../../core/refund/machine/overdue.ts";
import type { Accepted, Step } from "../../core/refund/machine/types.ts";
import { PAYMENT_NOT_FOUND, REFUND_NOT_FOUND, Refused } from "../../core/refusal.ts";
import type { RefusalReason } from "../../core/refusals/reasons.ts";
import { commit, stillHolds } from "../../platform/journal/commit.ts";
import { signedWith } from "../../platform/journal/signed.ts";
import { CONFLICT, type Conflict, retryOnConflict } from "../../platform/optimistic-retry.ts";
import type { Call, RefundObject, Replacement, ReplacementReply, Reply } from "../../platform/refund-object.ts";
import type { Services } from "../../platform/services.ts";
import { announceStep, wakeWhenDue } from "./announce.ts";
import { afterStep, checkCallerAgain, loadContext, toDecisionContext } from "./context.ts";
import { handOverNote, type SendNote } from "./jobs/hand-over.ts";
import { savePaymentState } from "./payment-state.ts";
import { basisGuard, proposalFor, stepsOf } from "./proposal.ts";
import type { StoredContext } from "./queries/context.ts";
import { reschedule } from "./queries/due.ts";

/** We retry when another refund of the same payment commits first. This caps the retries. */
const MAX_TRIES = 100;
/** An agent that is told "busy" can ask again, so it is not kept waiting for all of them. */
const REQUEST_PATIENCE = { retries: 10, ms: 1500 };

export class RefundRunner implements RefundObject {
  readonly #id: string;
  readonly #services: Services;
  readonly #note: SendNote;
  /** Awaiting D1 lets other calls into the object, so commands queue behind this promise. */
  #lock: Promise<unknown> = Promise.resolve();
  /** The last attempt that the journal is known to remember. */
  #attemptsSent = 0;
  #lastTurn: string | undefined;
  /** A row may come from a batch that the journal has yet to confirm, and that a restore could still take away. */
  #isKnownToJournal = false;

  constructor(id: string, services: Services, note: SendNote) {
    this.#id = id;
    this.#services = services;
    this.#note = note;
  }

  execute(call: Call): Promise<Reply> {
    return this.#exclusively(() => this.#run(call));
  }

  commitReplacement({ rejection, basis, passkey }: Replacement<StoredContext>): Promise<ReplacementReply> {
    return this.#exclusively(async () => ({ isCommitted: await this.#commit(rejection, basis, passkey) }));
  }

  async handOver(): Promise<void> {
    const attempt = await handOverNote(this.#services, this.#id, this.#note);
    this.#attemptsSent = Math.max(this.#attemptsSent, attempt);
  }

  #exclusively<Result>(work: () => Promise<Result>): Promise<Result | { refusal: RefusalReason }> {
    const reply = this.#lock
      .then(() => this.handOver())
      .then(work)
      .catch(asReply);
    this.#lock = reply.catch(() => undefined);
    return reply;
  }

  #run(call: Call): Promise<Reply> {
    const { now, sleep } = this.#services;
    const startedAt = now();
    const isRequest = call.command.type === "request";
    const beforeRetry = async (triesMade: number): Promise<boolean> => {
      const retries = triesMade - 1;
      if (isRequest && retries >= REQUEST_PATIENCE.retries && now() - startedAt > REQUEST_PATIENCE.ms) return false;
      // Spreads out the refunds that lost the same race.
      if (retries > 1) await sleep(Math.random() * Math.min(retries * 4, 40));
      return true;
    };
    const giveUp = (): Reply => ({ refusal: { reason: "payment_contended" } });
    return retryOnConflict<Reply>({ maxTries: MAX_TRIES, beforeRetry, giveUp }, () => this.#readAndDecide(call));
  }

  async #readAndDecide(call: Call): Promise<Reply | Conflict> {
    const services = this.#services;
    const stored = await loadContext(services, this.#id, call);
    if (!stored) return { refusal: call.command.type === "request" ? PAYMENT_NOT_FOUND : REFUND_NOT_FOUND };
    if (!(await checkCallerAgain(services, call, stored))) return CONFLICT;

    const now = services.now();
    const context = toDecisionContext(services, stored);
    const overdue = overdueStep(context, this.#attemptsSent, now);
    if (overdue) {
      await this.#commit(overdue, stored);
      return CONFLICT;
    }
    const decision = decide(context, call.command, now);
    if (decision.kind === "refused") return { refusal: decision.refusal };
    if (decision.kind === "unchanged" && !(await this.#mayAcknowledge(call, stored))) return CONFLICT;
    const isWritten = await (decision.kind === "step"
      ? this.#commitUnderAllLocks(call.caller?.isSigned ? asSigned(decision) : decision, stored, call.caller?.passkey)
      : this.#writeWithoutEvent(decision, stored));
    const isKeyOfForgottenSend = stored.refund === null && this.#attemptsSent > 0;
    return isWritten && !isKeyOfForgottenSend ? replyFor(decision, stored) : CONFLICT;
  }

  /** The caller is about to be told that what they asked for is done. For a repeated request, that is only its row. */
  async #mayAcknowledge({ caller, command }: Call, stored: StoredContext): Promise<boolean> {
    if (!caller || (command.type === "request" && this.#isKnownToJournal)) return true;
    const holds = await stillHolds(this.#services, [basisGuard(this.#id, stored)]);
    this.#isKnownToJournal ||= holds;
    return holds;
  }

  /**
   * Refunding less also has steps of the smaller request, so its object commits them all while this one keeps its lock.
   * That cannot deadlock: an object waits only for one whose id is derived from a hash of its own, never the reverse.
   */
  async #commitUnderAllLocks(step: Step, stored: StoredContext, passkey?: PasskeyUse): Promise<boolean> {
    const smallerId = step.followedBy?.[0]?.refund.id;
    if (smallerId === undefined) return this.#commit(step, stored, passkey);
    const reply = await this.#services
      .refundObject(smallerId)
      .commitReplacement({ rejection: step, basis: stored, passkey });
    if (reply.refusal) throw Refused.from(reply.refusal);
    return reply.isCommitted;
  }

  /** False if the step was decided on a read that no longer holds. */
  async #commit(step: Step, stored: StoredContext, passkey?: PasskeyUse): Promise<boolean> {
    const services = this.#services;
    const stepId = crypto.randomUUID();
    const { turn, ...proposal } = proposalFor(step, stored, stepId);
    // The journal refuses a repeated `turn` without asking the ledger. That would hide a restore, so a retry does not
    // repeat one.
    const verdict = await commit(
      signedWith(services, passkey),
      turn === this.#lastTurn ? proposal : { ...proposal, turn },
    );
    this.#lastTurn = turn;
    if (verdict.outcome === "already_sent") this.#attemptsSent = verdict.attempt;
    if (verdict.outcome !== "committed") return false;
    this.#isKnownToJournal = true;

    const after = afterStep(stored, step, stepId);
    for (const each of stepsOf(step, stepId)) announceStep(services, { ...each, before: stored, after });
    return true;
  }

  async #writeWithoutEvent({ kind, refund, paymentState }: Accepted, stored: StoredContext): Promise<boolean> {
    const services = this.#services;
    if (paymentState && !(await savePaymentState(services, this.#id, stored, paymentState))) return false;
    if (kind === "rescheduled") {
      await services.ledger.run(reschedule(refund));
      wakeWhenDue(services, { ...toDecisionContext(services, stored), refund });
    }
    return true;
  }
}

function asSigned(step: Step): Step {
  const event = { ...step.event, facts: { ...step.event.facts, isSigned: true } };
  return { ...step, event, followedBy: step.followedBy?.map(asSigned) };
}

function replyFor(decision: Accepted, stored: StoredContext): Reply {
  const { kind, refund, paymentState, task, providerRead, followUpTry } = decision;
  const payment = { ...stored.payment, ...paymentState };
  return { refund, payment, changed: kind === "step", task, providerRead, followUpTry };
}

/** An exception would lose its class on the way out of the object. */
function asReply(error: unknown): { refusal: RefusalReason } {
  if (error instanceof Refused) return { refusal: error.reason };
  throw error;
}
