/**
 * A world in which every database call, provider call and call to an object stops at a gate, before and after.
 * The history decides who goes on next, and who crashes, so one seed always gives one interleaving.
 */

import { setImmediate as turn } from "node:timers/promises";
import { MINUTE_MS } from "../../src/core/calendar.ts";
import { Refused } from "../../src/core/refusal.ts";
import { PROVIDER_TIMEOUT_MS } from "../../src/core/schedule.ts";
import { ProviderProblem } from "../../src/providers/provider.ts";
import { RefundRunner } from "../../src/refunds/runner.ts";
import { OWNER, RECEIVER, World } from "../support/world.ts";
import type { Change } from "./actions/settings.ts";
import { checkAnswer } from "./checks/answers.ts";
import { Checker } from "./checks/checker.ts";
import { afterSend, beforeSend } from "./checks/sends.ts";
import { clip, stripe } from "./providers.ts";
import type { Press, Request } from "./record/record.ts";
import type { Shop } from "./shops.ts";

const PAYMENT_READ = /\/(payment_intents|charges|payments)\b/;
/** A request that timed out for us may still reach the provider this much later. */
const LONGEST_DELIVERY_MS = 30 * MINUTE_MS;

class Injected extends Error {}

export function seededRandom(seed: number) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

export class ChaoticWorld extends World {
  checker: Checker;
  random = seededRandom(1);
  /** The chance that any one call fails. */
  faultRate = 0;
  /** With false, gates let everything through. */
  chaotic = false;
  shops: Shop[] = [];
  /** Every report that was ever made, to be repeated later. */
  reports = [];
  saved = null;
  gates = [];
  #tasks = 0;
  /** The process behind each set of services. */
  #processes = new WeakMap();

  constructor(database) {
    super(database, seededRandom(2));
    this.checker = new Checker(this);
    this.services = this.#directServices();
  }

  get record() {
    return this.checker.record;
  }

  /** Calls an operation in a shop, and checks what the caller is told. */
  async call(shop: Shop, who: string, operation, input = {}, services = this.services) {
    try {
      const answer = await this.as(who, operation, input, services, shop.id);
      checkAnswer(this.checker, shop, who, answer);
      return answer;
    } catch (error) {
      if (error instanceof Refused) checkAnswer(this.checker, shop, who, error.refusal);
      throw error;
    }
  }

  press({ id, shop }: Request, press: Omit<Press, "tick" | "refundId">, operation, input, services) {
    this.record.press({ ...press, refundId: id });
    return this.call(shop, press.who, operation, { id, ...input }, services);
  }

  /** The owner's change enters the record at the moment that it commits, even if they never hear that it did. */
  set(shop: Shop, { operation, input, meaning }: Change, services = this.#directServices()) {
    this.#processes.get(services).onPolicyChange = () => this.record.changePolicy(shop, meaning);
    return this.call(shop, OWNER, operation, input, services);
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  #strikes() {
    return this.chaotic && this.random() < this.faultRate;
  }

  /** A process that has died never gets past another gate. */
  async #gate(process = { alive: true }) {
    if (this.chaotic) await new Promise((open) => this.gates.push({ open, process }));
    if (!process.alive) throw new Injected("The process died");
  }

  #transact(statements, { onPolicyChange }) {
    const version = () => this.database.all("select total(policy_version) as version from workspaces")[0].version;
    const before = onPolicyChange && version();
    const results = this.database.transact(statements);
    if (onPolicyChange && version() !== before) onPolicyChange();
    this.checker.afterBatch();
    return results;
  }

  /** With no gates and no faults. */
  #directServices() {
    const process = { onPolicyChange: undefined };
    const batch = async (statements) => this.#transact(statements, process);
    const services = this.servicesOn({ prepare: this.database.prepare, batch });
    this.#processes.set(services, process);
    return services;
  }

  /** What one Worker invocation, or one incarnation of an object, can reach. */
  #servicesOf(process) {
    const batch = async (statements) => {
      await this.#gate(process);
      if (this.#strikes()) throw new Injected("Network connection lost");
      const results = this.#transact(statements, process);
      await this.#gate(process);
      if (this.#strikes()) throw new Injected("Network connection lost, after the commit");
      return results;
    };
    const refundObject = (id) => ({
      execute: async (call) => {
        if (!process.alive) throw new Injected("The process died");
        if (call.command.type === "report") this.reports.push({ id, call });
        const reply = await this.objectFor(id).execute(call);
        await this.#gate(process);
        if (this.#strikes()) throw new Injected("The object's reply was lost");
        return reply;
      },
    });
    const services = {
      ...this.servicesOn({ prepare: this.database.prepare, batch }),
      refundObject,
      sleep: () => this.#gate(process),
    };
    this.#processes.set(services, process);
    return services;
  }

  objectFor(id) {
    if (!this.runners.has(id)) {
      const process = { alive: true, replaced: false };
      const put = (note) => {
        // An instance that was replaced can still write to D1, but finds out when it touches its own storage.
        if (!process.alive || process.replaced || this.#strikes()) throw new Injected("The object was reset");
        this.notes.set(id, note);
      };
      const get = () => {
        if (!process.alive || process.replaced) throw new Injected("The object was reset");
        return this.notes.get(id);
      };
      this.runners.set(id, Object.assign(new RefundRunner(id, this.#servicesOf(process), { get, put }), { process }));
    }
    return this.runners.get(id);
  }

  resetObject(id, keepsRunning) {
    Object.assign(this.runners.get(id).process, { alive: keepsRunning, replaced: true });
    this.runners.delete(id);
  }

  async network(url, init) {
    const startedAt = this.now;
    const isRefund = init.method === "POST" && url !== RECEIVER;
    const provider = String(url).startsWith(this.vars.CLIP_API_URL) ? clip : stripe;
    if (isRefund) beforeSend(this.checker, provider, init);
    await this.#gate();
    if (this.now - startedAt > LONGEST_DELIVERY_MS || this.#strikes()) throw new Injected("The request was lost");
    const response = await super.network(url, init);
    const isPaymentRead = response.ok && PAYMENT_READ.test(String(url));
    const text = isRefund || isPaymentRead ? await response.text() : null;
    if (isPaymentRead) this.record.wire.saw(provider.shownIn(JSON.parse(text)), this.record.tick());
    await this.#gate();
    if (this.now - startedAt > PROVIDER_TIMEOUT_MS || this.#strikes()) throw new Injected("The reply was lost");
    if (isRefund) afterSend(this.checker, provider, init, response, text);
    return text === null ? response : new Response(text, response);
  }

  /** Starts a Worker invocation, which runs as far as its first gate. */
  spawn(work) {
    this.#tasks++;
    const isExpected = (error) =>
      [Injected, Refused, ProviderProblem].some((kind) => error instanceof kind) || error.errors?.every(isExpected);
    work(this.#servicesOf({ alive: true }))
      .catch((error) => isExpected(error) || this.checker.fail(`unexpected ${error.stack}`))
      .finally(() => this.#tasks--);
  }

  /** Opens so many gates, mostly the one reached last, so that some calls stay stuck while others run far ahead. */
  async run(steps) {
    await turn();
    for (let step = 0; step < steps && this.gates.length > 0; step++) {
      const index = this.random() < 0.6 ? this.gates.length - 1 : Math.floor(this.random() * this.gates.length);
      this.gates.splice(index, 1)[0].open();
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
    await this.run(100_000);
    this.chaotic = false;
    if (this.#tasks > 0) this.checker.fail("a call never returned");
  }
}
