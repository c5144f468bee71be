/**
 * Runs one batch of messages. Cloudflare hands over the next batch only when this one has finished, so it is kept short:
 * it starts one message for each outgoing connection and puts the rest back, and work that takes long goes on detached.
 */

import { Refused } from "../../core/refusal.ts";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { waitForTurn } from "../../features/refunds/pace.ts";
import type { Pace } from "../../platform/queue/messages.ts";
import { logFailure, OPEN_CONNECTIONS, type Services } from "../../platform/services.ts";
import { retryAcknowledged } from "./dead-letters.ts";
import type { DetachedWork } from "./detached.ts";
import { type Message, nextRound, type PutBack, putBack, retryAll } from "./message.ts";

const DETACH_AFTER_MS = 1500;
/** A batch takes this much of an account's pace, and waits as long for that work. The next can then follow on at once. */
const PACED_SHARE_MS = 250;
/** By then, work that outlived its batch has finished or been stopped. */
const SPARE_DELAY_SECONDS = 35;
const BUSY_DELAY_SECONDS = 5;
const LONGEST_STALL_DELAY_SECONDS = 10;
/** By then the sweeper has sent another, and keeping both would pile them up. */
const PLAIN_WAKE_UP_WAIT_SECONDS = 60;

type Ending = "done" | "busy" | "failed";

/** A page can outlast `waitUntil`, and no refund waits in its queue. */
const isJobPage = ({ wakeUp }: Message): boolean =>
  "type" in wakeUp && (wakeUp.type === "job" || wakeUp.type === "bulk");

export class BatchRun {
  readonly #services: Services;
  readonly #detached: DetachedWork;
  readonly #work: (message: Message) => Promise<void>;
  readonly #putBacks: PutBack[] = [];
  #detachedCount = 0;

  constructor(services: Services, detached: DetachedWork, work: (message: Message) => Promise<void>) {
    this.#services = services;
    this.#detached = detached;
    this.#work = work;
  }

  async run(messages: readonly Message[]): Promise<void> {
    this.#detached.expire(this.#services.now());
    const ready = messages.filter((message) => this.#admit(message));
    const chosen = this.#chooseFairly(ready);
    for (const message of ready) if (!chosen.includes(message)) this.#putBacks.push({ message, delaySeconds: 0 });
    // First, while the connections are free, and so that other consumers can take them at once.
    await putBack(this.#services, this.#putBacks.splice(0));

    await Promise.all(chosen.map((message) => this.#runOne(message)));
    if (this.#detachedCount < OPEN_CONNECTIONS) await putBack(this.#services, this.#putBacks);
    else retryAll(this.#putBacks);
  }

  /** False if the message has been dealt with. */
  #admit(message: Message): boolean {
    if (this.#detached.hasSucceeded(message.travels.spareFor)) {
      message.delivery.ack();
      return false;
    }
    const stalledForMs = this.#detached.stalledForMs(message.lane, this.#services.now());
    if (stalledForMs === null) return true;
    this.#holdBack(message, Math.min(Math.ceil(stalledForMs / SECOND_MS / 2), LONGEST_STALL_DELAY_SECONDS));
    return false;
  }

  #holdBack(message: Message, delaySeconds: number): void {
    const { waitedSeconds = 0 } = message.travels;
    if (waitedSeconds >= PLAIN_WAKE_UP_WAIT_SECONDS && !message.mustArrive) message.delivery.ack();
    else this.#putBacks.push({ message, delaySeconds, travels: { waitedSeconds: waitedSeconds + delaySeconds } });
  }

  /** A refund is paced if it is part of a backlog, or comes while earlier ones of its connection are still running. */
  #paceOf({ wakeUp, lane }: Message): Pace | undefined {
    return "refundId" in wakeUp && (wakeUp.paced || this.#detached.hasRunning(lane)) ? wakeUp.pace : undefined;
  }

  /** Each lane's first message, then each lane's second, and so on. */
  #chooseFairly(messages: readonly Message[]): Message[] {
    const lanes = [...Map.groupBy(messages, ({ lane }) => lane).values()];
    return lanes
      .flatMap((own) => own.map((message, place) => ({ message, place })))
      .filter(({ message, place }) => place * (this.#paceOf(message)?.intervalMs ?? 0) < PACED_SHARE_MS)
      .sort((a, b) => a.place - b.place)
      .slice(0, OPEN_CONNECTIONS)
      .map(({ message }) => message);
  }

  async #runOne(message: Message): Promise<void> {
    const services = this.#services;
    const pace = this.#paceOf(message);
    if (pace) await waitForTurn(services, pace);

    const startedAt = services.now();
    const ending = this.#endingOf(message);
    if (isJobPage(message)) return this.#settle(message, await ending);
    const timeUp = services.timer(pace && !message.mustArrive ? PACED_SHARE_MS : DETACH_AFTER_MS);
    const ended = await Promise.race([ending, timeUp]);
    if (ended) this.#settle(message, ended);
    else this.#detach(message, startedAt, ending);
  }

  async #endingOf(message: Message): Promise<Ending> {
    try {
      await this.#work(message);
      return "done";
    } catch (error) {
      if (error instanceof Refused && error.refusal.code === "busy") return "busy";
      logFailure(this.#services, "message.failed", error, { refundId: message.refundId });
      return "failed";
    }
  }

  #settle(message: Message, ending: Ending): void {
    const { delivery } = message;
    if (ending === "done") delivery.ack();
    else if (ending === "busy") this.#holdBack(message, BUSY_DELAY_SECONDS);
    else delivery.retry({ delaySeconds: 2 ** (delivery.attempts - 1) });
  }

  /** Work that outlives its batch may die unseen, so a message that must arrive leaves a spare copy in the queue. */
  #detach(message: Message, startedAt: number, ending: Promise<Ending>): void {
    const services = this.#services;
    const id = this.#detached.add(message.lane, startedAt);
    this.#detachedCount++;
    const spare = message.mustArrive ? nextRound(services, message, SPARE_DELAY_SECONDS) : null;
    if (spare) this.#putBacks.push({ ...spare, travels: { ...spare.travels, spareFor: id } });
    else message.delivery.ack();
    services.defer(
      ending.then(async (how) => {
        this.#detached.end(id);
        if (spare && how === "done") this.#detached.rememberSuccess(id, services.now());
        if (!message.mustArrive && how === "failed") await retryAcknowledged(services, message);
      }),
    );
  }
}
