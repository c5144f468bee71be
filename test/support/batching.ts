/**
 * A world under Cloudflare's rules and the queues' settings in wrangler.toml, on a virtual clock. A consumer gets its
 * next batch only when the last has finished, and an invocation has six connections, which every call out of it needs.
 */

import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { PROVIDER_TIMEOUT_MS } from "../../src/core/refund/schedule.ts";
import { receiveWebhook } from "../../src/features/refunds/provider-events.ts";
import { PROJECT_ROOT } from "../../src/sandbox/project.ts";
import { loadWrangler } from "../../src/sandbox/tools.ts";
import { consume, sweep } from "../../src/worker/cron.ts";
import { DetachedWork } from "../../src/worker/queue/detached.ts";
import { World } from "./world.ts";

const { consumers } = loadWrangler().unstable_readConfig({
  config: join(PROJECT_ROOT, "wrangler.toml"),
  env: "",
}).queues;
const CLOUDFLARE_DEFAULTS = { max_batch_size: 10, max_retries: 3, max_concurrency: 250 };

const queueOf = ({ isDead, body }) => (isDead ? "dead-letters" : body.refundId ? "refunds" : "background");
/** Each consumer is an isolate of its own, and remembers only its own work. */
const newConsumer = () => ({ isBusy: false, detached: new DetachedWork() });
const startQueues = () =>
  consumers.map((settings) => ({ ...CLOUDFLARE_DEFAULTS, ...settings, consumers: [newConsumer()] }));

/** The object, with each of its methods put through `wrap`. */
const wrapped = (object, wrap) =>
  new Proxy(object, { get: (_object, method) => wrap((...values) => object[method](...values)) });

export class BatchingWorld extends World {
  /** How long a call takes. With Infinity it times out unheard. */
  latencyMs = (_url, _init) => 0;
  /** How long a D1 trip, a call to an object or a send to a queue takes, on top of what it waits for. */
  hopMs = () => 0;
  /** Whether a batch that ends with messages waiting adds a consumer. Cloudflare does not promise that it will. */
  addsConsumers = false;
  #timers = [];
  #queues = startQueues();

  constructor(database) {
    super(database);
    this.services = this.#servicesThrough((call) => call);
  }

  wait = (ms) => new Promise<void>((fire) => this.#timers.push({ at: this.now + Math.ceil(ms), fire }));

  /** A call arrives halfway through its time. */
  async network(url, init) {
    const ms = this.latencyMs(String(url), init);
    if (ms > PROVIDER_TIMEOUT_MS) {
      await this.wait(PROVIDER_TIMEOUT_MS);
      throw new DOMException("Timed out", "TimeoutError");
    }
    if (ms > 0) await this.wait(ms / 2);
    const response = await super.network(url, init);
    if (ms > 0) await this.wait(ms / 2);
    return response;
  }

  /** It may end only as time passes. */
  deliverWebhook({ url, body, headers }) {
    return receiveWebhook(this.#invocation(), url, { body, headers: new Headers(headers) });
  }

  /** Whatever is under way never goes on, and the isolates' memory is gone. */
  crash() {
    this.#timers = [];
    this.#queues = startQueues();
  }

  #servicesThrough(connected) {
    const hop = (call) =>
      connected(async (...values) => {
        const ms = this.hopMs();
        if (ms > 0) await this.wait(ms);
        return call(...values);
      });
    const services = this.servicesOn({ prepare: this.database.prepare, batch: wrapped(this.database, hop).batch });
    const producer = wrapped(services.refundQueue, hop);
    return {
      ...services,
      journal: () => wrapped(this.journal(), hop),
      refundObject: (id) => wrapped(this.objectFor(id), hop),
      refundQueue: producer,
      backgroundQueue: producer,
      fetch: connected(services.fetch),
    };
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
    return { ...this.#servicesThrough(connected), sleep: this.wait, timer: this.wait };
  }

  #dueIn({ queue }) {
    const due = this.queue.filter((message) => message.at <= this.now && queue.endsWith(queueOf(message)));
    return due.sort((a, b) => a.at - b.at);
  }

  #deliverBatch(queue) {
    const consumer = queue.consumers.find(({ isBusy }) => !isBusy);
    const batch = consumer ? this.#dueIn(queue).slice(0, queue.max_batch_size) : [];
    if (batch.length === 0) return false;
    this.queue = this.queue.filter((message) => !batch.includes(message));
    const messages = batch.map(({ body, attempts }) => ({
      body,
      attempts,
      ack() {},
      retry: ({ delaySeconds }) => {
        const isDead = attempts > queue.max_retries;
        this.queue.push({ body, attempts: attempts + 1, isDead, at: this.now + delaySeconds * 1000 });
      },
    }));
    consumer.isBusy = true;
    consume(this.#invocation(), { queue: queue.queue, messages }, consumer.detached).then(() => {
      consumer.isBusy = false;
      const hasRoom = this.addsConsumers && queue.consumers.length < queue.max_concurrency;
      if (hasRoom && this.#dueIn(queue).length > 0) queue.consumers.push(newConsumer());
    });
    return true;
  }

  /** Lets time pass, with a sweep each minute. */
  async run(ms) {
    const end = this.now + ms;
    while (true) {
      do for (let turns = 0; turns < 10; turns++) await turn();
      while (this.#queues.some((queue) => this.#deliverBatch(queue)));
      if (this.now === end) return;
      const sweepAt = (Math.floor(this.now / 60_000) + 1) * 60_000;
      const times = [...this.#timers, ...this.queue].map(({ at }) => at).filter((at) => at > this.now);
      this.now = Math.min(end, sweepAt, ...times);
      const fired = this.#timers.filter(({ at }) => at <= this.now);
      this.#timers = this.#timers.filter(({ at }) => at > this.now);
      for (const { fire } of fired) fire();
      if (this.now === sweepAt) void sweep(this.#invocation());
    }
  }
}
