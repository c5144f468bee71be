/**
 * A world under Cloudflare's rules, on a virtual clock: a queue's one consumer gets its next batch only when the last
 * has finished, and an invocation has six connections, which sending to a queue needs too.
 */

import { setImmediate as turn } from "node:timers/promises";
import { PROVIDER_TIMEOUT_MS } from "../../src/core/schedule.ts";
import { DetachedWork } from "../../src/queues/detached.ts";
import { consume, sweep } from "../../src/queues.ts";
import { World } from "./world.ts";

const queueOf = ({ isDead, body }) => (isDead ? "dead-letters" : body.refundId ? "refunds" : "background");
const BATCH_SIZES = { refunds: 50, background: 10, "dead-letters": 10 };

export class BatchingWorld extends World {
  /** How long a call takes. With Infinity it times out unheard. */
  latencyMs = (_url, _init) => 0;
  detached = new DetachedWork();
  #timers = [];
  #consuming = new Set();

  wait = (ms) => new Promise<void>((fire) => this.#timers.push({ at: this.now + ms, fire }));

  async network(url, init) {
    const ms = this.latencyMs(String(url), init);
    if (ms > 0) await this.wait(Math.min(ms, PROVIDER_TIMEOUT_MS));
    if (ms > PROVIDER_TIMEOUT_MS) throw new DOMException("Timed out", "TimeoutError");
    return super.network(url, init);
  }

  /** Whatever is under way never goes on, and the isolate's memory is gone. */
  crash() {
    this.#timers = [];
    this.#consuming.clear();
    this.detached = new DetachedWork();
  }

  #invocation() {
    let open = 0;
    const waiting = [];
    const connected =
      (call) =>
      async (...values) => {
        if (++open > 6) await new Promise((go) => waiting.push(go));
        try {
          return await call(...values);
        } finally {
          open--;
          waiting.shift()?.();
        }
      };
    const producer = { sendBatch: connected(this.services.refundQueue.sendBatch) };
    const fetch = connected(this.services.fetch);
    return { ...this.services, fetch, refundQueue: producer, backgroundQueue: producer, timer: this.wait };
  }

  #deliverBatch(queue) {
    const due = this.queue.filter((message) => queueOf(message) === queue && message.at <= this.now);
    const batch = due.sort((a, b) => a.at - b.at).slice(0, BATCH_SIZES[queue]);
    if (this.#consuming.has(queue) || batch.length === 0) return false;
    this.queue = this.queue.filter((message) => !batch.includes(message));
    const messages = batch.map(({ body, attempts }) => ({
      body,
      attempts,
      ack() {},
      retry: ({ delaySeconds }) =>
        this.queue.push({ body, attempts: attempts + 1, isDead: attempts > 3, at: this.now + delaySeconds * 1000 }),
    }));
    this.#consuming.add(queue);
    consume(this.#invocation(), { queue, messages }, this.detached).then(() => this.#consuming.delete(queue));
    return true;
  }

  /** Lets time pass, with a sweep each minute. */
  async run(ms) {
    const end = this.now + ms;
    while (true) {
      do for (let turns = 0; turns < 10; turns++) await turn();
      while (Object.keys(BATCH_SIZES).some((queue) => this.#deliverBatch(queue)));
      if (this.now === end) return;
      const sweepAt = (Math.floor(this.now / 60_000) + 1) * 60_000;
      const times = [...this.#timers, ...this.queue].map(({ at }) => at).filter((at) => at > this.now);
      this.now = Math.min(end, sweepAt, ...times);
      const fired = this.#timers.filter(({ at }) => at <= this.now);
      this.#timers = this.#timers.filter(({ at }) => at > this.now);
      for (const { fire } of fired) fire();
      if (this.now === sweepAt) await sweep(this.services);
    }
  }
}
