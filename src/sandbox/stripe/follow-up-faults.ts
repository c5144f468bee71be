import type { ApiCall, Endpoint } from "./endpoints.ts";
import { type FaultEffect, type StripeFault, takeFault } from "./faults.ts";
import { SERVER_ERROR } from "./replies.ts";
import type { Store } from "./store.ts";

/** The faults that can strike a cancellation or a credit note. */
export const FOLLOW_UP_FAULTS = [
  "reply_lost",
  "request_lost",
  "error_500_after_commit",
  "error_500_before_commit",
  "rate_limited",
  "lock_timeout",
  "false_success_500",
  "not_json",
  "unauthorized",
  "key_in_use",
  "refused_unsaved",
] as const satisfies readonly StripeFault[];
export type FollowUpFault = (typeof FOLLOW_UP_FAULTS)[number];

/** The subscription or invoice that a write is about. */
function subjectOf(route: string, { id, params }: ApiCall): string | undefined {
  if (route === "POST /v1/credit_notes") return params.text("invoice");
  return /^(POST|DELETE) \/v1\/subscriptions\/:id$/.test(route) ? id : undefined;
}

export function scriptFollowUpFaults(store: Store, id: string, faults: readonly FollowUpFault[]): void {
  store.billing(id.startsWith("sub_") ? "subscriptions" : "invoices", id);
  store.commit({ kind: "faults", paymentId: id, faults: [...faults] });
}

/** Uses up the next scripted fault, if this call is such a write. A 500 is saved under the key, like any answer. */
export function withFollowUpFault(
  route: string,
  call: ApiCall,
  endpoint: Endpoint,
): { endpoint: Endpoint; fault?: FaultEffect } {
  const subject = subjectOf(route, call);
  if (subject === undefined) return { endpoint };
  const name = call.store.faults.get(subject)?.[0];
  const fault = takeFault(call.store, subject);
  if (!fault?.run) return { endpoint, fault };
  const run: Endpoint["run"] = () => {
    if (name === "error_500_after_commit") endpoint.run(call);
    return SERVER_ERROR;
  };
  return { endpoint: { ...endpoint, run }, fault };
}
