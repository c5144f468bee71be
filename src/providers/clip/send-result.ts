/** What an answer to a refund proves. Nothing is ever `notRun`, so a refund goes to Clip at most once. */
import type { SendResult } from "../../core/refund/machine/types.ts";
import type { Answer } from "./http.ts";
import { errorShape, refundShape, toProviderRefund } from "./shapes.ts";

/** AI1807, "a refund is under way", is not among them: that refund may be ours. */
const NONE_MADE: Record<string, string> = {
  CL2200: "A required field is missing.",
  CL1500: "The credential may not refund.",
  AI1300: "The transaction was not found.",
  CL301: "The payment was not found.",
  CL1301: "The payment was not found.",
  AI1800: "The payment is not approved.",
  AI1801: "The amount is more than the payment.",
  AI1802: "With earlier refunds, the amount is more than the payment.",
  AI1803: "The 180 days for a refund have passed.",
  AI1804: "The payment is in dispute.",
  AI1805: "Refunds are switched off for the account.",
  AI1806: "The payment was made in instalments.",
  AI1400: "Today's sales do not cover the refund. It may work on a busier day.",
};

export function resultOf(reply: Answer | null, amountMinor: number): SendResult {
  if (!reply) return { outcome: "unknown", answer: { message: "No answer came from Clip." } };
  const httpStatus = reply.status;

  if (httpStatus >= 200 && httpStatus < 300) {
    const made = refundShape.safeParse(reply.body).data;
    if (made?.status === "declined") {
      return {
        outcome: "refused",
        replayed: false,
        answer: { httpStatus, status: made.status, message: made.status_message ?? "Declined." },
      };
    }
    if (made?.amount === amountMinor)
      return { outcome: "created", refund: toProviderRefund(made), answer: { httpStatus } };
    return {
      outcome: "unknown",
      answer: { httpStatus, message: "Clip's answer was not the refund that was asked for." },
    };
  }

  const error = errorShape.safeParse(reply.body).data;
  const code = error?.error_code ?? error?.code_message ?? undefined;
  const isTurnedAway = httpStatus === 401 || httpStatus === 403;
  const meaning = isTurnedAway
    ? "Clip did not accept the credential."
    : Object.hasOwn(NONE_MADE, code ?? "") && NONE_MADE[code ?? ""];
  if (meaning && [400, 401, 403, 404, 409].includes(httpStatus)) {
    return { outcome: "refused", replayed: false, answer: { httpStatus, code, message: meaning } };
  }
  const message = [error?.message, error?.detail].flat().filter(Boolean).join(" ").slice(0, 500);
  return { outcome: "unknown", answer: { httpStatus, code, message } };
}
