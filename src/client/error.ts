import type { RefusalCode } from "../core/refusal.ts";

/** The gateway's codes, and those that the client adds. */
export type ErrorCode =
  RefusalCode | "network_error" | "timeout" | "redirected" | "unexpected_response" | "wait_timeout";

export interface Failure {
  code: ErrorCode;
  detail: string;
  status?: number;
  field?: string;
  refundId?: string;
  outcomeUncertain?: boolean;
}

const UNCERTAIN = "The call may have taken effect. Repeat it unchanged to find out; never change its requestKey.";

export class RefundgateError extends Error {
  override readonly name = "RefundgateError";
  /** Stable. Branch on this. */
  readonly code: ErrorCode;
  /** The cause, and what to do next. */
  readonly detail: string;
  /** The HTTP status, if there was an answer. */
  readonly status: number | undefined;
  /** The input field at fault. */
  readonly field: string | undefined;
  /** The refund that stands in the way, or that was being waited for. */
  readonly refundId: string | undefined;
  /** True if any try of a write may have taken effect, whatever the last try was told. */
  readonly outcomeUncertain: boolean;

  constructor({ code, detail, status, field, refundId, outcomeUncertain = false }: Failure) {
    super(outcomeUncertain ? `${detail} ${UNCERTAIN}` : detail);
    this.code = code;
    this.detail = detail;
    this.status = status;
    this.field = field;
    this.refundId = refundId;
    this.outcomeUncertain = outcomeUncertain;
  }
}

export function invalid(field: string, problem: string): RefundgateError {
  return new RefundgateError({ code: "invalid_request", field, detail: `${field} ${problem}` });
}
