/** Runs the commands of one refund, one at a time: read, decide, commit. The Durable Object is a shell around this. */

import { decide } from "../../core/refund/machine/decide.ts";
import { overdueStep } from "../../core/refund/machine/overdue.ts";
import type { Accepted, Step } from "../../core/refund/machine/types.ts";
import { PAYMENT_NOT_FOUND, REFUND_NOT_FOUND, type Refusal, Refused } from "../../core/refusal.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { commit, stillHolds } from "../../platform/journal/commit.ts";
import type { Call, RefundObject, Reply } from "../../platform/refund-object.ts";
import type { Services } from "../../platform/services.ts";
import { announceStep, wakeWhenDue } from "./announce.ts";
import { afterStep, checkCallerAgain, loadContext, toDecisionContext } from "./context.ts";
import { basisGuard, paymentWrites, proposalFor, stepsOf } from "./proposal.ts";
import type { StoredContext } from "./queries/context.ts";
import { reschedule } from "./queries/due.ts";

/** Each round lost to another refund of the payment means that one moved on, so this is how many may race. */
const MAX_ROUNDS = 100;
/** An agent that is told "busy" can ask again, so it is not kept waiting for all of them. */
const REQUEST_PATIENCE = { rounds: 10, ms: 1500 };
const MEMORY_LIFETIME_MS = 10 * SECOND_MS;

const TOO_MANY_RACING: Refusal = {
  code: "busy",
  detail: "Too many calls are racing on this payment. Try again with the same requestKey.",
};

/** What an object of the first release kept of its last send. */
export interface ReleasedNote {
  read(): { refund: { sending: { attempt: number } } } | undefined;
  erase(): Promise<void>;
}

export class RefundRunner implements RefundObject {
  readonly #id: string;
  readonly #services: Services;
  readonly #note: ReleasedNote;
  /** Awaiting D1 lets other calls into the object, so commands queue behind this promise. */
  #lock: Promise<unknown> = Promise.resolve();
  /** The ledger as the last step left it. The next step can skip its read, because a stale basis aborts the commit. */
  #memory: { stored: StoredContext; until: number } | null = null;
  /** The last attempt that the journal is known to remember. */
  #attemptsSent = 0;
  #lastTurn: string | undefined;

  constructor(id: string, services: Services, note: ReleasedNote) {
    this.#id = id;
    this.#services = services;
    this.#note = note;
  }

  execute(call: Call): Promise<Reply> {
    const reply = this.#lock.then(() => this.#run(call)).catch(asReply);
    this.#lock = reply.catch(() => undefined);
    return reply;
  }

  async handOver(): Promise<void> {
    const attempt = this.#note.read()?.refund.sending.attempt;
    if (attempt === undefined) return;
    await this.#services.journal().rememberClaims([{ refundId: this.#id, attempt }]);
    this.#attemptsSent = Math.max(this.#attemptsSent, attempt);
    await this.#note.erase();
  }

  #remembered(): StoredContext | null {
    return this.#memory && this.#services.now() < this.#memory.until ? this.#memory.stored : null;
  }

  async #run(call: Call): Promise<Reply> {
    await this.handOver();
    const fromMemory = await this.#stepFromMemory(call);
    if (fromMemory) return fromMemory;

    const { now, sleep } = this.#services;
    const startedAt = now();
    const isRequest = call.command.type === "request";
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const reply = await this.#readAndDecide(call);
      if (reply) return reply;
      if (isRequest && round >= REQUEST_PATIENCE.rounds && now() - startedAt > REQUEST_PATIENCE.ms) break;
      // Spreads out the refunds that lost the same race.
      if (round > 1) await sleep(Math.random() * Math.min(round * 4, 40));
    }
    return { refusal: TOO_MANY_RACING };
  }

  /** Only a step is taken from memory, since only a step has guards. A caller's command needs the limits summed afresh. */
  async #stepFromMemory({ command, caller }: Call): Promise<Reply | null> {
    const stored = caller ? null : this.#remembered();
    if (!stored) return null;
    const now = this.#services.now();
    const context = toDecisionContext(this.#services, stored);
    const decision = overdueStep(context, this.#attemptsSent, now) ? null : decide(context, command, now);
    return decision?.kind === "step" && (await this.#commit(decision, stored)) ? replyFor(decision, stored) : null;
  }

  /** Null if the ledger must be read again. */
  async #readAndDecide(call: Call): Promise<Reply | null> {
    const services = this.#services;
    this.#memory = null;
    const stored = await loadContext(services, this.#id, call);
    if (!stored) return { refusal: call.command.type === "request" ? PAYMENT_NOT_FOUND : REFUND_NOT_FOUND };
    await checkCallerAgain(services, call, stored);

    const now = services.now();
    const context = toDecisionContext(services, stored);
    const overdue = overdueStep(context, this.#attemptsSent, now);
    if (overdue) {
      await this.#commit(overdue, stored);
      return null;
    }
    const decision = decide(context, call.command, now);
    if (decision.kind === "refused") return { refusal: decision.refusal };
    // A repeated request only reads. Any other caller is being told that what they asked for is done.
    const needsNoChange = decision.kind === "unchanged" && call.caller && call.command.type !== "request";
    if (needsNoChange && !(await stillHolds(services, [basisGuard(this.#id, stored)]))) return null;
    const isWritten = await (decision.kind === "step"
      ? this.#commit(decision, stored)
      : this.#writeWithoutEvent(decision, stored));
    const isKeyOfForgottenSend = stored.refund === null && this.#attemptsSent > 0;
    return isWritten && !isKeyOfForgottenSend ? replyFor(decision, stored) : null;
  }

  /** False if the step was decided on a read that no longer holds. */
  async #commit(step: Step, stored: StoredContext): Promise<boolean> {
    const services = this.#services;
    const stepId = crypto.randomUUID();
    this.#memory = null;
    const { turn, ...proposal } = proposalFor(step, stored, stepId);
    // To be offered the same turn twice may mean a restore, which only a trip to the ledger would show.
    const verdict = await commit(services, turn === this.#lastTurn ? proposal : { ...proposal, turn });
    this.#lastTurn = turn;
    if (verdict.outcome === "already_sent") this.#attemptsSent = verdict.attempt;
    if (verdict.outcome !== "committed") return false;

    const after = afterStep(stored, step, stepId);
    this.#memory = step.followedBy ? null : { stored: after, until: services.now() + MEMORY_LIFETIME_MS };
    for (const each of stepsOf(step, stepId)) announceStep(services, { ...each, before: stored, after });
    return true;
  }

  async #writeWithoutEvent({ kind, refund, paymentState }: Accepted, stored: StoredContext): Promise<boolean> {
    const services = this.#services;
    if (paymentState) {
      const { outcome } = await commit(services, {
        guards: [basisGuard(this.#id, stored)],
        writes: paymentWrites(stored.payment, paymentState),
      });
      if (outcome !== "committed") return false;
    }
    if (kind === "rescheduled") {
      await services.ledger.run(reschedule(refund));
      wakeWhenDue(services, refund);
    }
    return true;
  }
}

function replyFor({ kind, refund, paymentState, task, providerRead }: Accepted, stored: StoredContext): Reply {
  const payment = { ...stored.payment, ...paymentState };
  return { refund, payment, changed: kind === "step", task, providerRead };
}

/** An exception would lose its class on the way out of the object. */
function asReply(error: unknown): Reply {
  if (error instanceof Refused) return { refusal: error.refusal };
  throw error;
}
