/** Why a connection gave no answer. It is stored as a code with facts, and worded only here. */
import type { Sentence } from "./refund/causes.ts";

/** `provider` is the provider's name as people know it, and `said` is the provider's own text. */
export type ConnectionProblem =
  | { code: "secret_not_set"; secretName: string }
  /** Only a provider's adapter knows the forms of its keys, so it gives the `reason`. */
  | { code: "secret_malformed"; secretName: string; reason: string }
  | { code: "key_rejected"; provider: string }
  | { code: "key_rejected_by_api"; provider: string; api: string; httpStatus: number }
  | { code: "key_unproven"; provider: string }
  | { code: "forbidden"; provider: string; asksFor?: string[] }
  | { code: "lacks_read_access"; permissions: string[]; secretName?: string }
  | { code: "lacks_write_access"; provider: string }
  | { code: "wrong_account"; secretName: string; accountId: string; expectedAccountId: string }
  | { code: "cannot_act_for_account"; secretName: string; accountId: string; permission: string }
  | { code: "wrong_mode"; provider: string; expectedMode: string }
  | { code: "error_answer"; provider: string; httpStatus: number; said?: string }
  | { code: "too_many_calls"; provider: string }
  | { code: "unreachable"; provider: string }
  | { code: "unreachable_or_unreadable"; provider: string }
  | { code: "unreadable"; provider: string; httpStatus?: number }
  | { code: "wrong_page"; provider: string }
  | { code: "too_many_refunds"; most: number }
  | { code: "cannot_follow_id"; permission: string; paymentIdPrefix: string }
  | { code: "paid_in_parts"; paymentIdPrefix: string }
  | { code: "payment_missing" }
  | { code: "related_payment_incomplete" }
  | { code: "too_slow_to_send" }
  | Sentence;

export function connectionProblemWords(problem: ConnectionProblem): string {
  switch (problem.code) {
    case "secret_not_set":
      return `The Worker secret ${problem.secretName} is not set. Set it with "npx wrangler secret put ${problem.secretName}".`;
    case "secret_malformed":
      return `${problem.secretName} ${problem.reason}`;
    case "key_rejected":
      return `${problem.provider} does not accept the key: it is wrong, expired or revoked.`;
    case "key_rejected_by_api":
      return `${problem.provider} does not accept the credential for its ${problem.api} API (${problem.httpStatus}).`;
    case "key_unproven":
      return `${problem.provider}'s answer does not show that the credential works.`;
    case "forbidden":
      return problem.asksFor?.length
        ? `The key lacks a permission. In ${problem.provider}, give it ${problem.asksFor.join(" and ")}.`
        : `The key lacks a permission, and ${problem.provider} did not say which. Check the key's permissions there.`;
    case "lacks_read_access":
      return `${problem.secretName ?? "The key"} lacks read access to ${problem.permissions.join(", ")}.`;
    case "lacks_write_access":
      return `${problem.provider} does not let this key make refunds. Give it write access to refunds, or use another key. This notice stays until a refund goes through or the key is replaced.`;
    case "wrong_account":
      return `${problem.secretName} is a key of ${problem.accountId}, not of ${problem.expectedAccountId}.`;
    case "cannot_act_for_account":
      return `${problem.secretName} cannot act for ${problem.accountId}. The account must be connected, and the key needs its ${problem.permission} permissions.`;
    case "wrong_mode":
      return `${problem.provider} answered with data that is not ${problem.expectedMode} data.`;
    case "error_answer":
      return `${problem.provider} answered ${problem.httpStatus}: ${problem.said ?? "no reason given"}`;
    case "too_many_calls":
      return `${problem.provider} answered 429: too many calls.`;
    case "unreachable":
      return `${problem.provider} could not be reached.`;
    case "unreachable_or_unreadable":
      return `${problem.provider} could not be reached, or its answer could not be read.`;
    case "unreadable":
      return `${problem.provider}'s answer${problem.httpStatus ? ` (${problem.httpStatus})` : ""} could not be read.`;
    case "wrong_page":
      return `${problem.provider} did not return the page that was asked for.`;
    case "too_many_refunds":
      return `The payment has more than ${problem.most} refunds.`;
    case "cannot_follow_id":
      return `The key needs read access to ${problem.permission} to follow this id. Use the ${problem.paymentIdPrefix} id.`;
    case "paid_in_parts":
      return `This invoice was paid in parts. Name one payment by its ${problem.paymentIdPrefix} id.`;
    case "payment_missing":
      return "The provider cannot find this payment.";
    case "related_payment_incomplete":
      return "The provider cannot show a related payment in full.";
    case "too_slow_to_send":
      return "The provider is answering too slowly for a safe send.";
    case "sentence":
      return problem.text;
  }
}

/** True if a person has to fix the connection, false if waiting may do. */
export const NEEDS_PERSON: Record<ConnectionProblem["code"], boolean> = {
  secret_not_set: true,
  secret_malformed: true,
  key_rejected: true,
  key_rejected_by_api: true,
  key_unproven: true,
  forbidden: true,
  lacks_read_access: true,
  lacks_write_access: true,
  wrong_account: true,
  cannot_act_for_account: true,
  wrong_mode: true,
  error_answer: false,
  too_many_calls: false,
  unreachable: false,
  unreachable_or_unreadable: false,
  unreadable: false,
  wrong_page: false,
  too_many_refunds: false,
  cannot_follow_id: false,
  paid_in_parts: false,
  payment_missing: false,
  related_payment_incomplete: false,
  too_slow_to_send: false,
  sentence: false,
};
