import type Stripe from "stripe";
import { SECOND_MS } from "../../core/calendar.ts";
import type { SendResult } from "../../core/machine/types.ts";
import type { Payment, PaymentReading, ProviderRefund } from "../../core/payment.ts";
import type { Connection } from "../../core/policy.ts";
import type { Refund } from "../../core/refund.ts";
import { type Cue, type Listed, type ListRange, type Provider, ProviderProblem } from "../provider.ts";
import { Forbidden, NotFound, problemOf, resultOfError } from "./errors.ts";
import { EVENT_TYPES } from "./event-types.ts";
import { REFUND_ID_KEY, toProviderRefund } from "./objects.ts";
import { toReading, toUnpaidReading } from "./reading.ts";
import { findRelease } from "./release.ts";
import { cueOf } from "./webhooks.ts";

const PAGE_SIZE = 100;
const MAX_REFUND_PAGES = 50;

/** The SDK spots a failure only by an `error` member, so a 500 with any other body resolves. */
function isGenuine(response: Stripe.Response<{ object: string }>, object: string): boolean {
  return response.lastResponse?.statusCode === 200 && response.object === object;
}

function isWhole(response: { object: string; data?: unknown }): boolean {
  return response.object !== "list" || (Array.isArray(response.data) && response.data.every((item) => item?.id));
}

function unreadable(): ProviderProblem {
  return new ProviderProblem("Stripe's answer could not be read.", false);
}

async function read<Result extends { object: string }>(
  object: Result["object"],
  call: Promise<Stripe.Response<Result>>,
): Promise<Result> {
  const response = await call.catch((error: unknown) => {
    throw problemOf(error);
  });
  if (!isGenuine(response, object) || !isWhole(response)) throw unreadable();
  return response;
}

function nullIfMissing(problem: ProviderProblem): null {
  if (problem instanceof NotFound) return null;
  throw problem;
}

function pageParameters({
  from,
  to,
  cursor,
}: ListRange): Pick<Stripe.ChargeListParams, "created" | "limit" | "starting_after"> {
  const created = { gte: Math.floor(from / SECOND_MS), lte: Math.ceil(to / SECOND_MS) };
  return { created, limit: PAGE_SIZE, starting_after: cursor ?? undefined };
}

function cursorAfter(page: Stripe.ApiList<{ id: string }>): string | null {
  return page.has_more ? (page.data.at(-1)?.id ?? null) : null;
}

export class StripeAccount implements Provider {
  readonly #api: Stripe["v1"];
  readonly #connection: Connection;
  readonly #options: Stripe.RequestOptions;
  readonly #now: () => number;

  constructor(client: Stripe, connection: Connection, now: () => number) {
    this.#now = now;
    this.#api = client.v1;
    this.#connection = connection;
    this.#options = connection.platformAccountId === null ? {} : { stripeAccount: connection.accountId };
  }

  async verifyAccount(): Promise<void> {
    const { accountId, platformAccountId, secretName } = this.#connection;
    const expected = platformAccountId ?? accountId;
    const own = await read("account", this.#api.accounts.retrieveCurrent());
    if (own.id !== expected)
      throw new ProviderProblem(`${secretName} is a key of ${own.id}, not of ${expected}.`, true);
    if (platformAccountId === null) return;
    const connected = await read("account", this.#api.accounts.retrieveCurrent({}, this.#options));
    if (connected.id !== accountId) throw new ProviderProblem(`${secretName} cannot act for ${accountId}.`, true);
  }

  async readPayment(id: string): Promise<PaymentReading | null> {
    if (id.startsWith("pi_")) {
      const expand = ["latest_charge.refunds"];
      const intent = await read(
        "payment_intent",
        this.#api.paymentIntents.retrieve(id, { expand }, this.#options),
      ).catch(nullIfMissing);
      if (!intent) return null;
      const charge = intent.latest_charge as Stripe.Charge | null;
      return charge ? this.#complete({ ...charge, payment_intent: intent }) : toUnpaidReading(intent);
    }
    const expand = ["refunds", "payment_intent"];
    const charge = await read("charge", this.#api.charges.retrieve(id, { expand }, this.#options)).catch(nullIfMissing);
    return charge && this.#complete(charge);
  }

  async listPayments(range: ListRange): Promise<Listed<PaymentReading>> {
    const parameters = { ...pageParameters(range), expand: ["data.refunds", "data.payment_intent"] };
    const page = await read("list", this.#api.charges.list(parameters, this.#options));
    const items: PaymentReading[] = [];
    for (const charge of page.data) items.push(await this.#complete(charge));
    return { items, cursor: cursorAfter(page) };
  }

  async listCues(range: ListRange): Promise<Listed<Cue>> {
    const page = await read(
      "list",
      this.#api.events.list({ ...pageParameters(range), types: EVENT_TYPES }, this.#options),
    );
    // A new payment is in the list of charges, which needs no read for each. A bank debit succeeds days after it began.
    const isListed = (event: Stripe.Event): boolean =>
      event.type === "charge.succeeded" && event.data.object.created * SECOND_MS >= range.from;
    return {
      items: page.data.flatMap((event) => (isListed(event) ? [] : (cueOf(event) ?? []))),
      cursor: cursorAfter(page),
    };
  }

  async lookUp(_refund: Pick<Refund, "id">, providerRefundId: string): Promise<ProviderRefund | null> {
    const found = await read("refund", this.#api.refunds.retrieve(providerRefundId, {}, this.#options)).catch(
      nullIfMissing,
    );
    return found && toProviderRefund(found);
  }

  async send(refund: Refund, { chargeId }: Pick<Payment, "chargeId">): Promise<SendResult> {
    // Built from the stored terms alone, so that a replay has the very same parameters.
    const parameters: Stripe.RefundCreateParams = {
      charge: chargeId,
      amount: refund.amountMinor,
      reason: refund.submitted.reason ?? undefined,
      metadata: { [REFUND_ID_KEY]: refund.id },
      reverse_transfer: refund.transferTerms?.reverseTransfer,
      refund_application_fee: refund.transferTerms?.refundApplicationFee,
      instructions_email: refund.sending.instructionsEmail,
    };
    let made: Stripe.Response<Stripe.Refund>;
    try {
      made = await this.#api.refunds.create(parameters, { ...this.#options, idempotencyKey: refund.id });
    } catch (error) {
      return resultOfError(error);
    }
    const answer = { httpStatus: made.lastResponse?.statusCode, requestId: made.lastResponse?.requestId };
    if (!isGenuine(made, "refund") || typeof made.id !== "string" || made.amount !== refund.amountMinor) {
      return {
        outcome: "unknown",
        answer: { ...answer, message: "Stripe's answer was not the refund that was asked for." },
      };
    }
    const saved = toProviderRefund(made);
    if (made.lastResponse.headers["idempotent-replayed"] !== "true")
      return { outcome: "created", refund: saved, answer };

    // A replayed answer is the saved one, so its status may be out of date.
    const current = await this.lookUp(refund, made.id).catch(() => null);
    return { outcome: "created", refund: current ?? { ...saved, state: "pending", status: "unconfirmed" }, answer };
  }

  async #complete(charge: Stripe.Charge): Promise<PaymentReading> {
    const { mode, orderIdKey } = this.#connection;
    if (charge.livemode !== (mode === "live"))
      throw new ProviderProblem(`Stripe answered with data that is not ${mode} data.`, true);
    if (![charge.amount_captured, charge.amount_refunded].every(Number.isSafeInteger)) throw unreadable();
    const refunds =
      charge.refunds && !charge.refunds.has_more ? charge.refunds.data : await this.#allRefunds(charge.id);
    const disputes = charge.disputed
      ? await read("list", this.#api.disputes.list({ charge: charge.id }, this.#options))
      : null;
    const release = await findRelease(charge, refunds, () => this.#captureOf(charge.id));
    return toReading({ charge, refunds, disputes: disputes?.data ?? [], release }, orderIdKey, this.#now());
  }

  /** Asked for apart from the charge, since a key need not have the permission. Any other failure fails the read. */
  async #captureOf(chargeId: string): Promise<Stripe.BalanceTransaction | null> {
    const call = this.#api.charges.retrieve(chargeId, { expand: ["balance_transaction"] }, this.#options);
    try {
      const { balance_transaction: capture } = await read("charge", call);
      return typeof capture === "object" ? capture : null;
    } catch (problem) {
      if (problem instanceof Forbidden) return null;
      throw problem;
    }
  }

  async #allRefunds(chargeId: string): Promise<Stripe.Refund[]> {
    const refunds: Stripe.Refund[] = [];
    for (let pages = 0; pages < MAX_REFUND_PAGES; pages++) {
      const parameters = { charge: chargeId, limit: PAGE_SIZE, starting_after: refunds.at(-1)?.id };
      const page = await read("list", this.#api.refunds.list(parameters, this.#options));
      refunds.push(...page.data);
      if (!page.has_more) return refunds;
    }
    throw new ProviderProblem(`The payment has more than ${MAX_REFUND_PAGES * PAGE_SIZE} refunds.`, false);
  }
}
