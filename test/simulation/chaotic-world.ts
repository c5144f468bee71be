/**
 * A world in which every database call, provider call and call to an object stops at a gate, before and after.
 * The history decides who goes on next, and who crashes, so one seed always gives one interleaving.
 */

import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate as turn } from "node:timers/promises";
import { PROVIDER_TIMEOUT_MS } from "../../src/core/refund/schedule.ts";
import { Refused } from "../../src/core/refusal.ts";
import { MINUTE_MS } from "../../src/core/time/calendar.ts";
import { agentForKey } from "../../src/features/auth/api-keys.ts";
import { RefundRunner } from "../../src/features/refunds/runner.ts";
import { ProviderProblem } from "../../src/providers/provider.ts";
import { JournalKeeper } from "../../src/worker/journal/keeper.ts";
import { journalStorageOn } from "../support/journal-storage.ts";
import { OWNER, RECEIVER, World } from "../support/world.ts";
import type { Change } from "./actions/settings.ts";
import type { Backups } from "./backups.ts";
import { checkAnswer } from "./checks/answers.ts";
import { Checker } from "./checks/checker.ts";
import { isFollowUpWrite } from "./checks/follow-ups.ts";
import type { PasskeyChecks } from "./checks/passkeys.ts";
import { afterSend, beforeSend } from "./checks/sends.ts";
import { Injected, Outages } from "./outages.ts";
import { clip, stripe } from "./providers.ts";
import type { Press, Request } from "./record/record.ts";
import { RunningBatches } from "./running-batches.ts";
import type { Shop } from "./shops.ts";
import { keysOf } from "./shops.ts";

const PAYMENT_READ = /\/(payment_intents|charges|payments)\b/;
/** A request that timed out for us may still reach the provider this much later. */
const LONGEST_DELIVERY_MS = 30 * MINUTE_MS;

const NO_LIMITER = { limit: async () => ({ success: true }) };
/** The Worker invocation that a call to the network comes from. */
const invocation = new AsyncLocalStorage();

/** An instance that was replaced can still write to D1, but finds out when it touches its own storage. */
function whileCurrent(process, use) {
  return (...values) => {
    if (!process.alive || process.replaced) throw new Injected("The object was reset");
    return use(...values);
  };
}

export function seededRandom(seed: number) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

export class ChaoticWorld extends World {
  checker: Checker;
  /** Only in a history that requires them. */
  passkeys?: PasskeyChecks;
  /** Whether its Stripe payments are subscriptions' invoices. */
  hasSubscriptions = false;
  random = seededRandom(1);
  /** The chance that any one call fails. */
  faultRate = 0;
  /** With false, gates let everything through. */
  chaotic = false;
  shops: Shop[] = [];
  /** Every report that was ever made, to be repeated later. */
  reports = [];
  /** The page of each request that someone last opened, and may still have in a tab. */
  openPages = new Map();
  backups: Backups;
  outages = new Outages(this);
  /** The chance of a backup, and of a restore, at any one gate. */
  restoreRate = 0;
  gates = [];
  #tasks = 0;
  #running = new RunningBatches();
  /** The process behind each set of services. */
  #processes = new WeakMap();

  constructor(database, backups: Backups) {
    super(database, seededRandom(2));
    this.backups = backups;
    this.checker = new Checker(this);
    this.services = this.#directServices();
    this.outages.migrate();
  }

  get record() {
    return this.checker.record;
  }

  /** The agent's first key that has not been revoked. */
  keyOf(shop: Shop, agent: string): string {
    return keysOf(agent).find((key) => !this.record.policyOf(shop).revoked[key]);
  }

  as(who: string, operation, ...rest) {
    return super.as(who, this.passkeys && who.includes("@") ? this.passkeys.signing(operation) : operation, ...rest);
  }

  /** Calls an operation in a shop, and checks what the caller is told. */
  async call(shop: Shop, who: string, operation, input = {}, services = this.services, key = undefined) {
    try {
      const answer = who.includes("@")
        ? await this.as(who, operation, input, services, shop.id)
        : await operation(services, await agentForKey(services, NO_LIMITER, key ?? this.keyOf(shop, who)), input);
      checkAnswer(this.checker, shop, who, answer);
      return answer;
    } catch (error) {
      if (error instanceof Refused) this.checker.count(`refused as ${error.refusal.code}`);
      if (error instanceof Refused) checkAnswer(this.checker, shop, who, error.refusal);
      throw error;
    }
  }

  press({ id, shop }: Request, press: Omit<Press, "refundId">, operation, input, services) {
    const key = press.who.includes("@") ? undefined : this.keyOf(shop, press.who);
    this.record.press({ ...press, refundId: id, key });
    return this.call(shop, press.who, operation, { id, ...input }, services, key);
  }

  /** The owner's change enters the record at the moment that it commits, even if they never hear that it did. */
  set(shop: Shop, { operation, input, meaning }: Change, services = this.#directServices()) {
    this.#processes.get(services).onPolicyChange = () => this.record.changePolicy(shop, meaning);
    return this.call(shop, OWNER, operation, input, services);
  }

  /** The provider goes on posting to a deleted connection's address. */
  deliverWebhook(webhook) {
    return super.deliverWebhook(webhook).catch((error) => {
      const isDeleted = this.shops.some((shop) => this.record.policyOf(shop).deleted[webhook.url]);
      if (!(isDeleted && error.refusal?.code === "not_found")) throw error;
    });
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  #strikes() {
    const strikes = this.chaotic && this.random() < this.faultRate;
    if (strikes) this.outages.struck++;
    return strikes;
  }

  /** A process that has died never gets past another gate. */
  async #gate(process = { alive: true }) {
    if (this.chaotic) await new Promise((open) => this.gates.push({ open, process }));
    if (!process.alive) throw new Injected("The process died");
  }

  #transact(statements, process, running, isStray = process.replaced) {
    const { restores } = this.checker;
    this.#running.ended(running);
    if (running?.isCanceled) throw new Injected("The query was canceled by a restore");
    if (process.isJournal) this.outages.beforeBatch(statements);
    const before = process.isJournal && restores.head();
    const results = this.database.transact(statements);
    if (running) this.#running.committed(running);
    if (before) restores.afterBatch(before, isStray);
    return results;
  }

  /** A batch whose caller was told of an error may still reach the database. */
  #landLate(statements, process, running) {
    this.#gate()
      .then(() => this.#transact(statements, process, running, true))
      .catch((error) => {
        const isRefusal = error instanceof Injected || error.code === "ERR_SQLITE_ERROR";
        this.checker.expect(isRefusal, `unexpected ${error.stack}`);
      });
  }

  /** With no gates and no faults. */
  #directServices() {
    const process = { alive: true };
    const services = { ...this.servicesOn(this.database), journal: () => this.#journalStub(process) };
    this.#processes.set(services, process);
    return services;
  }

  #journalStub(process) {
    const across = async (call) => {
      await this.#gate(process);
      const reply = await call(this.journal());
      await this.#gate(process);
      if (this.#strikes()) throw new Injected("The journal's reply was lost");
      return reply;
    };
    const commit = async (keeper, proposal) => {
      const isChange = proposal.writes.some(([name]) => name === "advancePolicy");
      const acknowledge = this.checker.restores.proposed(proposal, isChange ? process.onPolicyChange : undefined);
      const checkError = this.outages.watch(proposal);
      const verdict = await keeper.commit(proposal).catch((error) => {
        checkError(error);
        throw error;
      });
      if (verdict.outcome === "closed") this.checker.count(`closed as ${verdict.because}`);
      if (verdict.outcome === "committed") acknowledge();
      return verdict;
    };
    return {
      commit: (proposal) => across((keeper) => commit(keeper, proposal)),
      check: () => across((keeper) => keeper.check()),
      verify: (guards) => across((keeper) => keeper.verify(guards)),
      status: () => across((keeper) => keeper.status()),
      noteSweep: () => across((keeper) => keeper.noteSweep()),
      position: () => across((keeper) => keeper.position()),
      reserveStart: (pace) => across((keeper) => keeper.reserveStart(pace)),
      reconcile: (email) => across((keeper) => keeper.reconcile(email)),
      rememberClaims: (claims) => across((keeper) => keeper.rememberClaims(claims)),
    };
  }

  /** What one Worker invocation, or one incarnation of an object, can reach. */
  #servicesOf(process) {
    const batch = async (statements) => {
      const running = process.isJournal ? this.#running.sent(statements) : null;
      await this.#gate(process);
      if (this.#strikes()) {
        if (this.random() < 0.4) throw new Injected("D1_ERROR: database is locked: SQLITE_BUSY");
        if (process.isJournal && this.random() < 0.5) this.#landLate(statements, process, running);
        throw new Injected("Network connection lost");
      }
      const results = this.#transact(statements, process, running);
      await this.#gate(process);
      if (this.#strikes()) throw new Injected("Network connection lost, after the commit");
      return results;
    };
    const refundObject = (id) => ({
      handOver: () => this.objectFor(id).handOver(),
      commitReplacement: async (replacement) => {
        await this.#gate(process);
        const reply = await this.objectFor(id).commitReplacement(structuredClone(replacement));
        await this.#gate(process);
        if (this.#strikes()) throw new Injected("The object's reply was lost");
        return reply;
      },
      execute: async (call) => {
        if (!process.alive) throw new Injected("The process died");
        if (call.command.type === "report") this.reports.push({ id, call });
        const reply = await this.objectFor(id).execute(call);
        this.checker.expect(!(process.onlyLooks && reply.task === "send"), "Check now claimed a send");
        await this.#gate(process);
        if (this.#strikes()) throw new Injected("The object's reply was lost");
        return reply;
      },
    });
    const services = {
      ...this.servicesOn({ prepare: (sql) => this.database.prepare(sql), batch }),
      refundObject,
      journal: () => this.#journalStub(process),
      sleep: () => this.#gate(process),
    };
    this.#processes.set(services, process);
    return services;
  }

  objectFor(id) {
    if (!this.runners.has(id)) {
      const process = { alive: true };
      const noNote = { read: whileCurrent(process, () => undefined), erase: async () => {} };
      this.runners.set(id, Object.assign(new RefundRunner(id, this.#servicesOf(process), noNote), { process }));
    }
    return this.runners.get(id);
  }

  /** An instance ends only at a gate, so its writes with no await between them are kept together. */
  journal() {
    if (!this.keeper) {
      const process = { alive: true, isJournal: true };
      const storage = journalStorageOn(
        this.journalStorage,
        whileCurrent(process, () => this.outages.beforeStorage()),
      );
      const setAlarm = whileCurrent(process, (at) => Object.assign(this, { journalAlarmAt: at }));
      this.keeper = Object.assign(new JournalKeeper(this.#servicesOf(process), storage, setAlarm), { process });
    }
    return this.keeper;
  }

  resetJournal(keepsRunning: boolean) {
    this.outages.struck++;
    if (this.keeper) Object.assign(this.keeper.process, { alive: keepsRunning, replaced: true });
    this.keeper = null;
  }

  ringAlarm() {
    this.journalAlarmAt = null;
    this.spawn(() => this.journal().alarm());
  }

  /** To any copy, so also forward again, as when a restore is undone. */
  restoreTo(copy = Math.floor(this.random() * this.backups.count)) {
    this.checker.restores.beforeRestore();
    this.#running.restored();
    this.backups.restore(copy);
    // Rows that a restore writes back are no new steps.
    this.checker.takeNewEvents();
  }

  /** What may happen between any two calls, mostly while the journal is at work. */
  #betweenGates({ process }) {
    if (this.journalAlarmAt !== null && this.random() < 0.3) this.ringAlarm();
    if (!process.isJournal) return;
    if (this.random() < this.restoreRate) this.backups.take();
    if (this.random() < this.restoreRate) this.restoreTo(this.random() < 0.5 ? this.backups.count - 1 : undefined);
    if (this.random() < this.restoreRate / 2) this.resetJournal(this.random() < 0.5);
  }

  resetObject(id, keepsRunning) {
    Object.assign(this.runners.get(id).process, { alive: keepsRunning, replaced: true });
    this.runners.delete(id);
  }

  async network(url, init) {
    const startedAt = this.now;
    const isFollowUp = isFollowUpWrite(String(url), init);
    const isRefund = init.method === "POST" && url !== RECEIVER && !isFollowUp;
    const provider = String(url).startsWith(this.vars.CLIP_API_URL) ? clip : stripe;
    const { onlyLooks, startedTick = this.record.tick() } = invocation.getStore() ?? {};
    if (isRefund) this.checker.expect(!onlyLooks, "Check now sent a refund");
    if (isFollowUp) this.checker.followUps.beforeWrite(String(url), init);
    if (isRefund) beforeSend(this.checker, provider, init);
    if (url === RECEIVER) this.checker.restores.beforeNotification(init.headers["webhook-id"], startedTick);
    await this.#gate();
    if (this.now - startedAt > LONGEST_DELIVERY_MS || this.#strikes()) throw new Injected("The request was lost");
    const arrive = () => super.network(url, init);
    const response = await (isFollowUp ? this.checker.followUps.watchWrite(String(url), init, arrive) : arrive());
    const isPaymentRead = response.ok && PAYMENT_READ.test(String(url));
    const text = isRefund || isPaymentRead ? await response.text() : null;
    if (isPaymentRead) this.record.wire.saw(provider.shownIn(JSON.parse(text)), this.record.tick());
    await this.#gate();
    if (this.now - startedAt > PROVIDER_TIMEOUT_MS || this.#strikes()) throw new Injected("The reply was lost");
    if (isRefund) afterSend(this.checker, provider, init, response, text);
    return text === null ? response : new Response(text, response);
  }

  /** Starts a Worker invocation, which runs as far as its first gate. */
  spawn(work, { onlyLooks = false } = {}) {
    const process = { alive: true, onlyLooks, startedTick: this.record.tick() };
    this.#tasks++;
    const isExpected = (error) =>
      [Injected, Refused, ProviderProblem].some((kind) => error instanceof kind) || error.errors?.every(isExpected);
    invocation
      .run(process, work, this.#servicesOf(process))
      .catch((error) => isExpected(error) || this.checker.fail(`unexpected ${error.stack}`))
      .finally(() => this.#tasks--);
  }

  /** Opens so many gates, mostly the one reached last, so that some calls stay stuck while others run far ahead. */
  async run(steps) {
    await turn();
    for (let step = 0; step < steps && this.gates.length > 0; step++) {
      const index = this.random() < 0.6 ? this.gates.length - 1 : Math.floor(this.random() * this.gates.length);
      const [gate] = this.gates.splice(index, 1);
      this.#betweenGates(gate);
      gate.open();
      await turn();
    }
  }

  /** Lets every call that is under way pass one gate, so many times. */
  async runInStep(rounds) {
    await turn();
    for (let round = 0; round < rounds && this.gates.length > 0; round++) {
      for (const { open } of this.gates.splice(0)) {
        open();
        await turn();
      }
    }
  }

  /** Faults stop, and whatever is under way finishes. */
  async calm() {
    this.faultRate = 0;
    this.restoreRate = 0;
    this.outages.end();
    await this.run(100_000);
    this.chaotic = false;
    if (this.#tasks > 0) this.checker.fail("a call never returned");
    // The runbook's remedy, which must lose nothing that was acknowledged.
    if (this.checker.restores.holdsRuledOutBatch() && (await this.journal().check()) === "unknown_head")
      this.restoreTo(0);
  }
}
