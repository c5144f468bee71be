export type Reply = { status: number; body: object; mediaType?: string };
export type Outcome = Reply | "dropped";

const ERRORS = {
  CL2200: [400, "The request is not valid"],
  UNAUTHORIZED: [401, "Unauthorized"],
  CL1500: [403, "Forbidden"],
  AI1300: [404, "No such transaction"],
  CL301: [404, "No such payment"],
  CL1301: [404, "No such payment"],
  AI1800: [404, "The payment is not approved"],
  AI4040: [404, "No such refund"],
  NOT_FOUND: [404, "No such endpoint"],
  AI1400: [409, "The balance is too low"],
  AI1801: [409, "The amount is more than the payment"],
  AI1802: [409, "The refunds together would be more than the payment"],
  AI1803: [409, "The refund window has passed"],
  AI1804: [409, "The payment is in dispute"],
  AI1805: [409, "Refunds are switched off"],
  AI1806: [409, "Instalment payments cannot be refunded"],
  AI1807: [409, "A refund of this payment is under way; try again later"],
  // Clip documents no code for these two, nor for UNAUTHORIZED and NOT_FOUND.
  DECLINED: [402, "The refund was declined"],
  RATE_LIMITED: [429, "Too many requests"],
  AI1899: [500, "Internal error"],
} as const;

export type ErrorCode = keyof typeof ERRORS;

export const ok = (body: object): Reply => ({ status: 200, body });

export class Refusal extends Error {
  override name = "Refusal";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, detail: string = ERRORS[code][1]) {
    super(detail);
    this.code = code;
  }

  get reply(): Reply {
    return this.shaped("error_code");
  }

  shaped(shape: "error_code" | "code_message"): Reply {
    const [status, message] = ERRORS[this.code];
    const detail = shape === "error_code" ? [this.message] : this.message;
    return { status, body: { [shape]: this.code, message, detail } };
  }
}

export const badRequest = (detail: string): Refusal => new Refusal("CL2200", detail);

export function jsonFields(body: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(body) };
  } catch {
    throw badRequest("The body must be JSON.");
  }
}
