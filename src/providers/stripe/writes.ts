/** One attempt at a write other than a refund. Stripe's message is dropped, since it may quote part of the key. */
import type Stripe from "stripe";
import type { WriteResult } from "../follow-ups.ts";
import { isGenuine } from "./calls.ts";
import { resultOfError } from "./errors.ts";

export interface Access {
  api: Stripe["v1"];
  options: Stripe.RequestOptions;
}

function resultOfFailure(error: unknown): WriteResult<never> {
  const { outcome, answer } = resultOfError(error);
  if (outcome === "notRun")
    return answer?.httpStatus === 403 ? { outcome: "refused", code: "not_permitted" } : { outcome };
  if (outcome !== "refused") return { outcome: "unknown" };
  return { outcome, code: answer?.code === "resource_missing" ? "not_found" : "not_accepted" };
}

/** `confirm` gives null if the answer does not show what was asked for. */
export async function write<Answer extends { object: string }, Made extends object>(
  object: Answer["object"],
  call: () => Promise<Stripe.Response<Answer>>,
  confirm: (answer: Answer) => Made | null,
): Promise<WriteResult<Made>> {
  try {
    const answer = await call();
    const made = isGenuine(answer, object) ? confirm(answer) : null;
    return made ? { outcome: "done", ...made } : { outcome: "unknown" };
  } catch (error) {
    return resultOfFailure(error);
  }
}
