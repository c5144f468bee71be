import { makeRefund, type Order } from "./bank.ts";
import { refundObject } from "./objects.ts";
import { badRequest, type ErrorCode, jsonFields, type Outcome, ok, Refusal, type Reply } from "./replies.ts";
import type { ClipFault, Payment, Store } from "./store.ts";

const KEY_LIFE_MS = 60_000;
const REFUSED_BY_FAULT: Partial<Record<ClipFault, ErrorCode>> = {
  error_500_before_commit: "AI1899",
  rate_limited: "RATE_LIMITED",
  in_progress: "AI1807",
  balance_too_low: "AI1400",
};

export type RefundCall = { scope: string; body: string; idempotencyKey?: string };

const tooLong = (text: string, limit: number) => limit > 0 && text.length > limit;

function readOrder(store: Store, body: string): Order {
  const { referenceWord, reasonMaxLength } = store.switches;
  const { amount, reason, reference } = jsonFields(body);
  const { type, id }: Record<string, unknown> = Object(reference);
  if (typeof amount !== "number" || Math.round(amount * 100) / 100 !== amount || amount <= 0) {
    throw badRequest("amount must be a number of pesos above zero, with at most two decimals.");
  }
  if (typeof reason !== "string" || reason === "") throw badRequest("reason is required.");
  if (tooLong(reason, reasonMaxLength)) throw badRequest("reason is too long.");
  const types = referenceWord === "either" ? ["receipt", "transaction", "payment"] : ["receipt", referenceWord];
  if (typeof type !== "string" || !types.includes(type)) throw badRequest(`reference.type must be one of: ${types}.`);
  if (typeof id !== "string" || id === "") throw badRequest("reference.id is required.");
  return { amountMinor: Math.round(amount * 100), reason, reference: { type, id } };
}

/** The Refunds API, with its short-lived idempotency keys and the scripted faults. */
export class Refunds {
  readonly #store: Store;
  readonly #keys = new Map<string, { expires: number; body: string; reply: Reply }>();

  constructor(store: Store) {
    this.#store = store;
  }

  create(call: RefundCall): Outcome {
    const store = this.#store;
    const order = readOrder(store, call.body);
    const payment = store.find(call.scope, order.reference.type === "receipt" ? "receipt" : "uuid", order.reference.id);
    if (!payment) throw new Refusal(store.switches.notFoundCode);
    const fault = payment.faults.shift();
    if (fault) store.save(payment);
    if (fault === "request_lost") return "dropped";
    const code = fault && REFUSED_BY_FAULT[fault];
    if (code) throw new Refusal(code);

    const reply = this.#once(call, payment, () => this.#refund(payment, order, fault));
    if (fault === "error_500_after_commit") throw new Refusal("AI1899");
    return fault === "reply_lost" || store.switches.refundsTimeOut ? "dropped" : reply;
  }

  get(scope: string, id: string): Reply {
    const payment = this.#store.find(scope, "refund", id);
    const refund = payment?.refunds.findLast((candidate) => candidate.id === id);
    if (!payment || !refund || (id === payment.id && !this.#store.switches.sameDayRefundReadable)) {
      throw new Refusal("AI4040");
    }
    return ok(refundObject(this.#store, payment, refund));
  }

  forgetExpiredKeys(): void {
    for (const [name, { expires }] of this.#keys) if (expires <= this.#store.now()) this.#keys.delete(name);
  }

  #refund(payment: Payment, order: Order, fault?: ClipFault): Reply {
    const store = this.#store;
    const { declineForm, errorShape } = store.switches;
    try {
      const refund = makeRefund(store, payment, order, fault);
      if (fault === "declined" && (declineForm === "error" || (declineForm === "either" && store.random() < 0.5))) {
        throw new Refusal("DECLINED");
      }
      return ok(refundObject(store, payment, refund));
    } catch (error) {
      if (error instanceof Refusal) return error.shaped(errorShape);
      throw error;
    }
  }

  #once({ scope, body, idempotencyKey }: RefundCall, payment: Payment, run: () => Reply): Reply {
    const { repeatedKey, changedBody, keyScope, keyMaxLength, errorShape } = this.#store.switches;
    const refuse = (refusal: Refusal) => refusal.shaped(errorShape);
    if (!idempotencyKey || repeatedKey === "ignored") return run();
    if (tooLong(idempotencyKey, keyMaxLength)) return refuse(badRequest("idempotency-key is too long."));
    const now = this.#store.now();
    const name = `${keyScope === "account" ? scope : payment.id} ${idempotencyKey}`;
    const seen = this.#keys.get(name);
    if (seen && now < seen.expires) {
      if (seen.body === body || changedBody === "replay") {
        return repeatedKey === "replay" ? seen.reply : refuse(new Refusal("AI1807"));
      }
      if (changedBody === "refused") return refuse(badRequest("idempotency-key was used with another body."));
    }
    const reply = run();
    if (reply.status === 200) this.#keys.set(name, { expires: now + KEY_LIFE_MS, body, reply });
    return reply;
  }
}
