import type * as Wire from "../platform/operations/wire.ts";
import { duration, segment } from "./checks.ts";
import { RefundgateError } from "./error.ts";
import { type Listing, listing } from "./listing.ts";
import type * as Result from "./results.ts";
import { sleep, within } from "./timing.ts";
import { Transport } from "./transport.ts";
import type * as Input from "./types.ts";

export const SETTLED_STATUSES: readonly Input.RefundStatus[] = [
  "succeeded",
  "failed",
  "rejected",
  "expired",
  "canceled",
];

const LONGEST_WAIT_SECONDS = 25;
/** Keeps a wait from spinning when its polls are cut short. */
const POLL_GAP_MS = 250;

function countQuestions({ events }: Pick<Wire.RefundWithEvents, "events">): number {
  return events.filter(({ type }) => type === "question_asked").length;
}

export class Refundgate<For extends Result.Audience = "staff"> {
  #transport: Transport;
  readonly #options: Input.RefundgateOptions;

  constructor(options: Input.RefundgateOptions) {
    this.#transport = new Transport(options);
    this.#options = { ...options };
  }

  /** A client that reaches only this customer's payments and refunds. Pass only addresses that you have verified. */
  forCustomer(customer: Input.Customer): Refundgate<"customer"> {
    const confined = new Refundgate<"customer">(this.#options);
    confined.#transport = this.#transport.forCustomer(customer);
    return confined;
  }

  /** The same confinement as a bearer token, for hosts that take no header. */
  async createCustomerToken(input: Input.CustomerTokenInput): Promise<Wire.CustomerToken> {
    return this.#transport.post("/v1/customer-tokens", input);
  }

  /** Needs a recorder key. It cannot be undone. */
  async eraseCustomer(input: Input.ErasureInput): Promise<Result.Erasure> {
    return this.#transport.post("/v1/customer-erasures", input);
  }

  /** The key's workspace, agent, connections and what is left of its limits. */
  whoami(): Promise<Wire.Whoami> {
    return this.#transport.get("/v1/whoami");
  }

  listPayments(filter: Input.PaymentFilter = {}): Listing<Wire.PaymentList> {
    return listing(filter, (query) => this.#transport.get<Wire.PaymentList>("/v1/payments", query));
  }

  /** Takes Refundgate's id or the provider's. */
  async getPayment(paymentId: string): Promise<Result.PaymentWithRefunds<For>> {
    return this.#transport.get(`/v1/payments/${segment("paymentId", paymentId)}`);
  }

  /** Needs a recorder key. */
  async recordPayment(input: Input.PaymentInput): Promise<Wire.Payment> {
    return this.#transport.post("/v1/payments", input);
  }

  /** Safe to repeat: the same requestKey never refunds twice. */
  async requestRefund(input: Input.RefundInput): Promise<Result.RequestedRefund<For>> {
    return this.#transport.post("/v1/refunds", input);
  }

  listRefunds(filter: Input.RefundFilter = {}): Listing<Result.RefundList<For>> {
    return listing(filter, (query) => this.#transport.get<Result.RefundList<For>>("/v1/refunds", query));
  }

  async getRefund(id: string, { wait }: Input.GetRefundOptions = {}): Promise<Result.RefundWithEvents<For>> {
    return this.#readRefund(id, wait);
  }

  /**
   * Resolves on every settled status, so check for "succeeded". If it has `replacedBy`, a reviewer made a smaller refund
   * in its place: wait for that one next. Giving up does not cancel the refund.
   */
  async waitForRefund(id: string, options: Input.WaitOptions = {}): Promise<Result.RefundWithEvents<For>> {
    const { signal, timeoutMs, until = [], onQuestion } = options;
    const ends = [...SETTLED_STATUSES, ...until];
    const ms = timeoutMs === undefined ? undefined : duration(timeoutMs);
    const detail = `The wait ended after ${ms} ms. The refund may still be paid. Check it later; do not request it again.`;
    const reason = new RefundgateError({ code: "wait_timeout", detail, refundId: id });
    return within({ ms, reason, signal }, async (stop) => {
      let refund = await this.#readRefund(id, undefined, stop);
      let questionsHeard = 0;
      while (!ends.includes(refund.status)) {
        if (refund.question !== undefined && countQuestions(refund) > questionsHeard) {
          questionsHeard = countQuestions(refund);
          await onQuestion?.(refund.question);
        }
        const before = refund.status;
        refund = await this.#readRefund(id, LONGEST_WAIT_SECONDS, stop);
        if (refund.status === before) await sleep(POLL_GAP_MS, stop);
      }
      return refund;
    });
  }

  /** Cancels this agent's own request, while nothing has been sent. */
  async cancelRefund(id: string): Promise<Result.Refund<For>> {
    return this.#transport.post(`/v1/refunds/${segment("id", id)}/cancel`);
  }

  /** Answers a reviewer's question, or tells them news, while the request awaits approval. Safe to repeat. */
  async addRefundNote(id: string, input: Input.NoteInput): Promise<Result.Refund<For>> {
    return this.#transport.post(`/v1/refunds/${segment("id", id)}/notes`, input);
  }

  #readRefund(id: string, wait: number | undefined, signal?: AbortSignal): Promise<Result.RefundWithEvents<For>> {
    const heldMs = wait && wait > 0 ? Math.min(wait, LONGEST_WAIT_SECONDS) * 1000 : 0;
    return this.#transport.get(`/v1/refunds/${segment("id", id)}`, { wait }, { heldMs, signal });
  }

  /** Signed evidence of the refund as it stands. `npx refundgate verify` checks it. */
  async getReceipt(id: string): Promise<Wire.Receipt> {
    return this.#transport.get(`/v1/refunds/${segment("id", id)}/receipt`);
  }
}
