import { type Audience, causeWords } from "../../core/refund/words.ts";
import { type Refusal, Refused } from "../../core/refusal.ts";
import { ProviderProblem } from "../../providers/provider.ts";
import { logFailure, type Services } from "../services.ts";

/** What a caller may be told about any exception. An internal message goes to the log and nowhere else. */
export function refusalFor(services: Pick<Services, "log">, error: unknown, audience: Audience = "agent"): Refusal {
  if (error instanceof Refused) return error.refusal;
  if (error instanceof ProviderProblem) {
    const advice = error.needsPerson ? "The connection's owner must fix this." : "Try again shortly.";
    const cause = causeWords({ code: "provider_problem", said: error.message }, "", audience);
    return { code: "provider_unavailable", detail: `${cause} ${advice}` };
  }
  logFailure(services, "call.failed", error);
  return {
    code: "internal_error",
    detail:
      "Refundgate could not finish this call, which may or may not have taken effect. Repeat it unchanged, with the same requestKey.",
  };
}
