import type { Bank, Course } from "./bank.ts";
import type { RefundOrder } from "./records.ts";
import { errorReply, KEY_IN_USE, RATE_LIMITED, Refusal, type Reply, SERVER_ERROR, UNAUTHORIZED } from "./replies.ts";
import type { Store } from "./store.ts";

export const STRIPE_FAULTS = [
  "reply_lost",
  "request_lost",
  "error_500_after_commit",
  "rate_limited",
  "pending",
  "fails_later",
  "error_500_before_commit",
  "error_500_refund_later",
  "false_success_500",
  "not_json",
  "lock_timeout",
  "unauthorized",
  "key_in_use",
  "balance_insufficient",
  "approval_required",
  "requires_action",
  "pending_forever",
  "fails_at_once",
  "refused_no_code",
  "refused_unlisted_code",
  "refused_unsaved",
  "refused_after_commit",
] as const;
export type StripeFault = (typeof STRIPE_FAULTS)[number];

export type Outcome = Reply | "dropped";

export type FaultEffect = {
  /** The call never reaches the endpoint, and nothing is saved. */
  instead?: Outcome;
  /** The call runs and its true result is saved, but the caller gets this. */
  disguise?: Outcome;
  /** Runs in place of the refund. Its reply is saved. */
  run?: (bank: Bank, order: RefundOrder) => Reply;
  /** What the caller gets when the key already has a result, so that nothing runs. */
  onReplay?: Reply;
  course?: Course;
};

function savedServerError(sideEffect?: (bank: Bank, order: RefundOrder) => void): FaultEffect {
  const run = (bank: Bank, order: RefundOrder): Reply => {
    sideEffect?.(bank, order);
    return SERVER_ERROR;
  };
  return { run, onReplay: SERVER_ERROR };
}

function awaitApproval({ store }: Bank, order: RefundOrder): Reply {
  const orders = [...(store.approvals.get(order.paymentId) ?? []), order];
  store.commit({ kind: "approvals", paymentId: order.paymentId, orders });
  return errorReply(400, { code: "approval_required", message: "This refund waits for a reviewer's approval." });
}

const UNCODED_REFUSAL = errorReply(400, { message: "The transfer for this charge cannot be reversed." });

function refuseAfterRefunding(bank: Bank, order: RefundOrder): Reply {
  bank.refund(order);
  return UNCODED_REFUSAL;
}

const EFFECTS: Record<StripeFault, FaultEffect> = {
  request_lost: { instead: "dropped" },
  rate_limited: { instead: RATE_LIMITED },
  lock_timeout: { instead: errorReply(429, { code: "lock_timeout", message: "Another request holds this object." }) },
  unauthorized: { instead: UNAUTHORIZED },
  reply_lost: { disguise: "dropped" },
  false_success_500: { disguise: { status: 500, body: '{"message":"x"}' } },
  not_json: { disguise: { status: 502, body: "<h1>Bad Gateway</h1>", headers: { "Content-Type": "text/html" } } },
  key_in_use: { disguise: KEY_IN_USE },
  error_500_before_commit: savedServerError(),
  error_500_after_commit: savedServerError((bank, order) => bank.refund(order)),
  error_500_refund_later: savedServerError((bank, order) => bank.schedule({ order })),
  balance_insufficient: {
    run: () => errorReply(400, { code: "balance_insufficient", message: "The balance does not cover this refund." }),
  },
  refused_no_code: { run: () => UNCODED_REFUSAL },
  refused_unlisted_code: {
    run: () => errorReply(400, { code: "transfers_not_allowed", message: "This account cannot move funds now." }),
  },
  refused_unsaved: { instead: UNCODED_REFUSAL },
  refused_after_commit: { run: refuseAfterRefunding },
  approval_required: { run: awaitApproval },
  pending: { course: ["pending", "succeeded"] },
  fails_later: { course: ["succeeded", "failed"] },
  requires_action: { course: ["requires_action"] },
  pending_forever: { course: ["pending"] },
  fails_at_once: { course: ["failed"] },
};

/** Replaces the payment's script. */
export function scriptFaults(store: Store, paymentId: string, names: readonly unknown[]): void {
  const faults = names.map((name) => {
    const fault = STRIPE_FAULTS.find((known) => known === name);
    if (fault) return fault;
    const message = `Unknown fault ${JSON.stringify(name)}. Choose from: ${STRIPE_FAULTS.join(", ")}.`;
    throw new Refusal(400, { param: "faults", message });
  });
  store.commit({ kind: "faults", paymentId: store.payment(paymentId).id, faults });
}

export function takeFault(store: Store, paymentId: string): FaultEffect | undefined {
  const [next, ...faults] = store.faults.get(paymentId) ?? [];
  if (!next) return undefined;
  store.commit({ kind: "faults", paymentId, faults });
  return EFFECTS[next];
}
