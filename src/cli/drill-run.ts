/** The drill's checks, in order. The first failure among the refunds ends it. */

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { RefundgateError } from "../client/error.ts";
import { SETTLED_STATUSES } from "../client/refundgate.ts";
import type { RefundStatus } from "../client/types.ts";
import type { Refund, RefundWithEvents } from "../platform/operations/wire.ts";
import type { Check } from "./checks.ts";
import { FINDING_CHECKS } from "./drill-finding.ts";
import { FOLLOW_UP_CHECKS } from "./drill-follow-ups.ts";
import { type DrillOptions, type Setup, setUp, showPayment } from "./drill-setup.ts";
import { CliError } from "./errors.ts";

export interface Terminal {
  interrupted: AbortSignal;
  progress(text: string): void;
  report(check: Check): void;
}

interface Scenario {
  name: string;
  card: string;
  through?: RefundStatus;
  end: RefundStatus;
}

interface Trial {
  scenario: Scenario;
  id: string;
  request: { paymentId: string; requestKey: string; amountMinor: number; note: string };
}

const ORDINARY: Scenario = { name: "refund", card: "pm_card_visa", end: "succeeded" };
const PENDING: Scenario = {
  name: "pending refund",
  card: "pm_card_pendingRefund",
  through: "pending",
  end: "succeeded",
};
const LATE_FAILURE: Scenario = {
  name: "late failure",
  card: "pm_card_refundFail",
  through: "succeeded",
  end: "failed",
};
const NEVER_SENT: readonly RefundStatus[] = ["rejected", "expired", "canceled"];
const POLL_MS = 1000;

function standing({ id, status, decisionNote, failureReason }: Refund): string {
  const reason = failureReason ?? decisionNote;
  return `${id} is ${status}${reason ? ` (${reason})` : ""}`;
}

function reasonFor(error: unknown): string {
  if (error instanceof CliError || error instanceof RefundgateError) return error.message;
  throw error;
}

class Drill {
  readonly #setup: Setup;
  readonly #terminal: Terminal;
  readonly #timeoutSeconds: number;
  readonly #runId = randomUUID();
  /** Noted before each request, so that one whose answer was lost is canceled too. */
  readonly #requestKeys: string[] = [];
  #deadline = 0;

  constructor(setup: Setup, terminal: Terminal, timeoutSeconds: number) {
    this.#setup = setup;
    this.#terminal = terminal;
    this.#timeoutSeconds = timeoutSeconds;
  }

  async request(scenario: Scenario): Promise<Trial> {
    this.#stopIfInterrupted();
    const { agent, stripe, currency, amountMinor } = this.#setup;
    // Half of the payment stays refundable, so that Stripe would accept a wrongly repeated refund.
    const paymentId = await stripe.pay(scenario.card, amountMinor * 2, currency, this.#runId);
    const requestKey = `drill-${this.#runId}-${this.#requestKeys.length + 1}`;
    const request = { paymentId, requestKey, amountMinor, note: `Drill with a test payment: ${scenario.name}.` };
    this.#requestKeys.push(requestKey);
    await showPayment(this.#setup, paymentId);
    const { id, status, approvalUrl } = await agent.requestRefund(request);
    if (status === "awaiting_approval") this.#terminal.progress(`Approve the ${scenario.name}: ${approvalUrl}`);
    return { scenario, id, request };
  }

  /** These do not depend on one another, so each is reported whatever became of the last. */
  async checkRest(): Promise<void> {
    for (const [name, check] of Object.entries({ ...FINDING_CHECKS, ...FOLLOW_UP_CHECKS })) {
      this.#stopIfInterrupted();
      try {
        this.#terminal.report({ name, ok: true, detail: await check(this.#setup, this.#runId) });
      } catch (error) {
        this.#terminal.report({ name, ok: false, detail: reasonFor(error) });
      }
    }
  }

  async approvals(trials: Trial[]): Promise<string> {
    this.#startClock();
    for (;;) {
      const refunds = await Promise.all(trials.map(({ id }) => this.#read(id)));
      const stopped = refunds.find(({ status }) => NEVER_SENT.includes(status));
      if (stopped) throw new CliError(`${standing(stopped)}.`);
      const waiting = refunds.filter(({ status }) => status === "awaiting_approval");
      if (waiting.length === 0) break;
      await this.#pause(`${waiting.map(standing).join("; ")}.`);
    }
    this.#startClock();
    return `All ${trials.length} requests were approved.`;
  }

  async outcome(trial: Trial): Promise<string> {
    const { through, end } = trial.scenario;
    const hasEnded = ({ status }: Refund) => SETTLED_STATUSES.includes(status) && status !== through;
    let refund = await this.#read(trial.id);
    while (!hasEnded(refund)) {
      await this.#pause(`${standing(refund)}, not ${end}. If Stripe has moved on, check the connection's webhook.`);
      refund = await this.#read(trial.id);
    }
    if (refund.status !== end) throw new CliError(`${standing(refund)}, not ${end}.`);
    if (through && !refund.events.some(({ status }) => status === through)) {
      throw new CliError(`${standing(refund)}, but its history never shows it as ${through}.`);
    }
    const stripeId = await this.#confirm(trial, refund);
    const course = through ? `${through}, then ${end}` : end;
    return `${refund.id}: ${course}. Stripe has one refund of ${refund.amountDisplay}, ${stripeId}, and agrees.`;
  }

  async repeat(trial: Trial): Promise<string> {
    const { id, replayed } = await this.#setup.agent.requestRefund(trial.request);
    if (id !== trial.id || !replayed)
      throw new CliError(`The repeat of ${trial.id} was taken as a new request, ${id}.`);
    await this.#confirm(trial, await this.#read(trial.id));
    return "The same request returned the same refund. Stripe still has one.";
  }

  async changedRepeat(trial: Trial): Promise<string> {
    const changed = { ...trial.request, amountMinor: trial.request.amountMinor * 2 };
    const accepted = await this.#setup.agent.requestRefund(changed).catch((error: unknown) => {
      if (!(error instanceof RefundgateError) || error.code !== "request_key_conflict") throw error;
    });
    if (accepted) throw new CliError(`The same requestKey with another amount was accepted, as ${accepted.id}.`);
    await this.#confirm(trial, await this.#read(trial.id));
    return "The same requestKey with another amount was refused. Stripe still has one refund.";
  }

  async cancelUnapproved(): Promise<void> {
    const { agent } = this.#setup;
    for (const requestKey of this.#requestKeys) {
      try {
        for (const { id } of (await agent.listRefunds({ requestKey, status: "awaiting_approval" })).data) {
          await agent.cancelRefund(id);
          this.#terminal.progress(`Canceled ${id}, which was not approved.`);
        }
      } catch (error) {
        const detail = `The request ${requestKey} may still be open; see the console. ${reasonFor(error)}`;
        this.#terminal.report({ name: "clean-up", ok: false, detail });
      }
    }
  }

  /** A withdrawn approval fails the drill, which would otherwise wait for a second one that nobody was asked for. */
  async #read(id: string): Promise<RefundWithEvents> {
    const refund = await this.#setup.agent.getRefund(id);
    const returned = refund.events.find(({ type }) => type === "returned");
    if (returned) throw new CliError(`The approval of ${id} was withdrawn. ${returned.detail}`);
    return refund;
  }

  #confirm({ request }: Trial, refund: RefundWithEvents): Promise<string> {
    const { stripe, amountMinor, currency } = this.#setup;
    return stripe.confirm(request.paymentId, { amountMinor, currency, refund });
  }

  #startClock(): void {
    this.#deadline = Date.now() + this.#timeoutSeconds * 1000;
  }

  async #pause(waitingFor: string): Promise<void> {
    if (Date.now() >= this.#deadline) throw new CliError(`Timed out after ${this.#timeoutSeconds} s: ${waitingFor}`);
    await sleep(POLL_MS);
    this.#stopIfInterrupted();
  }

  #stopIfInterrupted(): void {
    if (this.#terminal.interrupted.aborted) throw new CliError("The drill was interrupted.");
  }
}

export async function runDrill(options: DrillOptions, terminal: Terminal): Promise<void> {
  let name = "set-up";
  let drill: Drill | undefined;
  const pass = (detail: string) => terminal.report({ name, ok: true, detail });
  try {
    const setup = await setUp(options);
    pass(setup.summary);
    drill = new Drill(setup, terminal, options.timeout);

    name = "requests";
    const ordinary = await drill.request(ORDINARY);
    const trials = [ordinary, await drill.request(PENDING), await drill.request(LATE_FAILURE)];
    pass(`Made ${trials.length} test payments, and requested a refund of each.`);
    name = "approvals";
    pass(await drill.approvals(trials));
    for (const trial of trials) {
      name = trial.scenario.name;
      terminal.progress(`Waiting for the ${name}.`);
      pass(await drill.outcome(trial));
    }
    name = "repeat";
    pass(await drill.repeat(ordinary));
    name = "changed repeat";
    pass(await drill.changedRepeat(ordinary));
    name = "finding";
    await drill.checkRest();
  } catch (error) {
    terminal.report({ name, ok: false, detail: reasonFor(error) });
  } finally {
    await drill?.cancelUnapproved();
  }
}
