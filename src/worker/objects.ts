/** The Durable Objects: shells around code that also runs without them. */

import { DurableObject } from "cloudflare:workers";
import { sendNoteIn } from "../features/refunds/jobs/hand-over.ts";
import type { StoredContext } from "../features/refunds/queries/context.ts";
import { RefundRunner } from "../features/refunds/runner.ts";
import type { Closure } from "../platform/database/head.ts";
import { type Env, servicesFor } from "../platform/env.ts";
import type { Condition } from "../platform/journal/entry.ts";
import type { Claim, JournalObject, JournalStatus, Proposal, Verdict } from "../platform/journal/protocol.ts";
import type { Pace } from "../platform/queue/messages.ts";
import type { Call, RefundObject, Replacement, ReplacementReply, Reply } from "../platform/refund-object.ts";
import { JournalKeeper } from "./journal/keeper.ts";
import type { KeyValues } from "./journal/log.ts";

/** One per requestKey, named by the refund's id. */
export class RefundRequest extends DurableObject<Env> implements RefundObject {
  readonly #runner: RefundRunner;

  constructor(state: DurableObjectState, env: Env) {
    super(state, env);
    if (state.id.name === undefined) throw new Error("A RefundRequest must be addressed by name");
    this.#runner = new RefundRunner(state.id.name, servicesFor(env, state), sendNoteIn(state.storage));
  }

  execute(call: Call): Promise<Reply> {
    return this.#runner.execute(call);
  }

  commitReplacement(replacement: Replacement<StoredContext>): Promise<ReplacementReply> {
    return this.#runner.commitReplacement(replacement);
  }

  handOver(): Promise<void> {
    return this.#runner.handOver();
  }
}

/** One per deployment. Every write to the ledger commits through it. */
export class Journal extends DurableObject<Env> implements JournalObject {
  readonly #keeper: JournalKeeper;

  constructor(state: DurableObjectState, env: Env) {
    super(state, env);
    const { storage } = state;
    const keyValues: KeyValues = {
      get: (key) => storage.kv.get(key),
      put: (key, value) => storage.kv.put(key, value),
      delete: (key) => storage.kv.delete(key),
      transaction: (work) => storage.transactionSync(work),
      bytes: () => storage.sql.databaseSize,
    };
    this.#keeper = new JournalKeeper(servicesFor(env, state), keyValues, (at) => storage.setAlarm(at));
  }

  commit(proposal: Proposal): Promise<Verdict> {
    return this.#keeper.commit(proposal);
  }

  verify(guards: Condition[]): Promise<Verdict> {
    return this.#keeper.verify(guards);
  }

  check(): Promise<Closure | null> {
    return this.#keeper.check();
  }

  position(): Promise<number> {
    return this.#keeper.position();
  }

  status(): Promise<JournalStatus> {
    return this.#keeper.status();
  }

  noteSweep(): Promise<void> {
    return this.#keeper.noteSweep();
  }

  reserveStart(pace: Pace): Promise<number> {
    return this.#keeper.reserveStart(pace);
  }

  rememberClaims(claims: Claim[]): Promise<void> {
    return this.#keeper.rememberClaims(claims);
  }

  reconcile(email: string): Promise<boolean> {
    return this.#keeper.reconcile(email);
  }

  override alarm(): Promise<void> {
    return this.#keeper.alarm();
  }
}
