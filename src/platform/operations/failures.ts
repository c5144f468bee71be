import type { Audience } from "../../core/refund/words.ts";
import { type Refusal, Refused, wordRefusal } from "../../core/refusal.ts";
import type { RefusalReason } from "../../core/refusals/reasons.ts";
import { ProviderProblem } from "../../providers/provider.ts";
import { logFailure, type Services } from "../services.ts";

function reasonFor(services: Pick<Services, "log">, error: unknown): RefusalReason {
  if (error instanceof Refused) return error.reason;
  if (error instanceof ProviderProblem) return { reason: "provider_problem", problem: error.problem };
  logFailure(services, "call.failed", error);
  return { reason: "internal_error" };
}

/** What a caller may be told about any exception. An internal message goes to the log and nowhere else. */
export function refusalFor(services: Pick<Services, "log">, error: unknown, audience: Audience): Refusal {
  return wordRefusal(reasonFor(services, error), audience);
}
