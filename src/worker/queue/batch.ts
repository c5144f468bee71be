/**
 * Runs one batch of messages, called its turn. Cloudflare hands over the next batch only when this one has finished, so
 * a turn is short: work that is still running at its end goes on detached, and what has not begun goes to the back of
 * the queue.
 */

import { Refused } from "../../core/refusal.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { logFailure, OPEN_CONNECTIONS, type Services } from "../../platform/services.ts";
import { slowestRefundsPerSecond } from "../../providers/registry.ts";
import type { DetachedWork } from "./detached.ts";
import { type Message, nextRound, type PutBack, putBack, retryAll } from "./message.ts";

const TURN_MS = 1500;
/** The refund queue's `max_concurrency` in wrangler.toml. So many consumers share a provider's pace. */
const CONSUMERS = 4;
/** Putting messages back takes a connection, so a turn waits this much longer for one to come free. */
const GRACE_MS = 500;
/** By then, work that outlived its batch has finished or been stopped. */
const SPARE_DELAY_SECONDS = 35;
const BUSY_DELAY_SECONDS = 5;
const LONGEST_STALL_DELAY_SECONDS = 10;
/** By then the sweeper has sent another, and keeping both would pile them up. */
const PLAIN_WAKE_UP_WAIT_SECONDS = 60;

type Ending = "done" | "busy" | "failed";

interface Running {
  message: Message;
  startedAt: number;
  ending: Promise<Ending>;
}

/** A page can outlast `waitUntil`, and no refund waits in its queue. */
const isJobPage = ({ wakeUp }: Message): boolean =>
  "type" in wakeUp && (wakeUp.type === "job" || wakeUp.type === "bulk");

/** How many messages of this one's backlog a consumer may begin in a second. */
function shareOf({ wakeUp }: Message): number {
  const perSecond = "perSecond" in wakeUp ? wakeUp.perSecond : undefined;
  return Math.max(1, Math.floor((perSecond ?? slowestRefundsPerSecond()) / CONSUMERS));
}

/** What a batch holds of each lane's backlog beyond one second's share. */
function surplusOf(messages: readonly Message[]): Message[] {
  const paced = messages.filter(({ wakeUp }) => "paced" in wakeUp && wakeUp.paced);
  return [...Map.groupBy(paced, ({ lane }) => lane).values()].flatMap((own) =>
    own.filter((message, index) => index >= shareOf(message)),
  );
}

export class Turn {
  readonly #services: Services;
  readonly #detached: DetachedWork;
  readonly #work: (message: Message) => Promise<void>;
  #waiting: Message[] = [];
  readonly #running = new Set<Running>();
  readonly #putBacks: PutBack[] = [];

  constructor(services: Services, detached: DetachedWork, work: (message: Message) => Promise<void>) {
    this.#services = services;
    this.#detached = detached;
    this.#work = work;
  }

  async take(messages: readonly Message[]): Promise<void> {
    this.#detached.expire(this.#services.now());
    for (const message of messages) this.#admit(message);
    const surplus = surplusOf(this.#waiting);
    this.#waiting = this.#waiting.filter((message) => !surplus.includes(message));
    const secondEnds = surplus.length > 0 ? this.#services.sleep(SECOND_MS) : undefined;
    // At once, so that other consumers can take their share of this same second.
    await putBack(
      this.#services,
      surplus.map((message) => ({ message, delaySeconds: 0 })),
    );

    // With no connection free, messages go back by `retry`. Keeping one free spares them a second such attempt.
    const isRedelivery = messages.some(({ delivery }) => delivery.attempts > 1);
    const width = isRedelivery ? OPEN_CONNECTIONS - 1 : OPEN_CONNECTIONS;

    const turnEnds = this.#services.timer(TURN_MS);
    do {
      while (this.#running.size < width && this.#waiting.length > 0) this.#start(this.#takeFairest());
    } while (this.#running.size > 0 && (await this.#settleOne(turnEnds)));
    if (this.#running.size === OPEN_CONNECTIONS) await this.#settleOne(this.#services.timer(GRACE_MS));

    const hasFreeConnection = this.#running.size < OPEN_CONNECTIONS;
    for (const message of this.#waiting) this.#putBacks.push({ message, delaySeconds: 0 });
    for (const running of this.#running) if (!isJobPage(running.message)) this.#detach(running);
    if (hasFreeConnection) await putBack(this.#services, this.#putBacks.splice(0));
    else retryAll(this.#putBacks.splice(0));

    for (const { message, ending } of this.#running) this.#settle(message, await ending);
    await putBack(this.#services, this.#putBacks);
    await secondEnds;
  }

  #admit(message: Message): void {
    const stalledForMs = this.#detached.stalledForMs(message.lane, this.#services.now());
    if (this.#detached.hasSucceeded(message.travels.spareFor)) message.delivery.ack();
    else if (stalledForMs === null) this.#waiting.push(message);
    else this.#holdBack(message, Math.min(Math.ceil(stalledForMs / SECOND_MS / 2), LONGEST_STALL_DELAY_SECONDS));
  }

  #holdBack(message: Message, delaySeconds: number): void {
    const { waitedSeconds = 0 } = message.travels;
    if (waitedSeconds >= PLAIN_WAKE_UP_WAIT_SECONDS && !message.mustArrive) message.delivery.ack();
    else this.#putBacks.push({ message, delaySeconds, travels: { waitedSeconds: waitedSeconds + delaySeconds } });
  }

  /** The first message of the lane that holds the fewest connections, and among equals has the least overdue work. */
  #takeFairest(): Message {
    const now = this.#services.now();
    const lanes = [...new Set(this.#waiting.map(({ lane }) => lane))].map((lane) => ({
      lane,
      held: [...this.#running].filter(({ message }) => message.lane === lane).length,
      overdue: this.#detached.overdueMs(lane, now).length,
    }));
    const [fairest] = lanes.sort((a, b) => a.held - b.held || a.overdue - b.overdue);
    const index = this.#waiting.findIndex(({ lane }) => lane === fairest?.lane);
    return this.#waiting.splice(index, 1)[0] as Message;
  }

  #start(message: Message): void {
    const startedAt = this.#services.now();
    const ending = this.#work(message).then(
      (): Ending => "done",
      (error: unknown): Ending => {
        if (error instanceof Refused && error.refusal.code === "busy") return "busy";
        logFailure(this.#services, "message.failed", error, { refundId: message.refundId });
        return "failed";
      },
    );
    this.#running.add({ message, startedAt, ending });
  }

  /** False if the time ran out first. */
  async #settleOne(timeUp: Promise<void>): Promise<boolean> {
    const endings = [...this.#running].map((running) => running.ending.then(() => running));
    const ended = await Promise.race([timeUp.then(() => null), ...endings]);
    if (!ended) return false;
    this.#running.delete(ended);
    this.#settle(ended.message, await ended.ending);
    return true;
  }

  #settle(message: Message, ending: Ending): void {
    const { delivery } = message;
    if (ending === "done") delivery.ack();
    else if (ending === "busy") this.#holdBack(message, BUSY_DELAY_SECONDS);
    else delivery.retry({ delaySeconds: 2 ** (delivery.attempts - 1) });
  }

  /** Work that outlives its batch may die unseen, so a message that must arrive leaves a spare copy in the queue. */
  #detach(running: Running): void {
    const { message, startedAt, ending } = running;
    const services = this.#services;
    const id = this.#detached.add(message.lane, startedAt);
    const spare = message.mustArrive ? nextRound(services, message, SPARE_DELAY_SECONDS) : null;
    if (spare) this.#putBacks.push({ ...spare, travels: { ...spare.travels, spareFor: id } });
    else message.delivery.ack();
    this.#running.delete(running);
    services.defer(
      ending.then((how) => {
        this.#detached.end(id);
        if (spare && how === "done") this.#detached.rememberSuccess(id, services.now());
      }),
    );
  }
}
