import { badRequest } from "./replies.ts";

/** Behaviour that Clip's documentation leaves open or describes in two ways. The first value is the default. */
export const CLIP_SWITCHES = {
  errorShape: ["error_code", "code_message"],
  notFoundCode: ["AI1300", "CL301", "CL1301"],
  unauthorizedStatus: [401, 403],
  refundAmount: ["number", "string"],
  refundShape: ["with_transaction_id", "without_transaction_id"],
  timestampDigits: [0, 9],
  /** The `reference.type` that goes with a UUID. `receipt` always works. */
  referenceWord: ["transaction", "payment", "either"],
  /** Which refunds in a payment's first 24 hours take the payment's own id. */
  sameDayIdReuse: ["first", "every", "never"],
  sameDayRefundReadable: [true, false],
  partialRefunds: ["allowed", "after_first_day", "never"],
  declineForm: ["status", "error", "either"],
  approvedLaterFails: [false, true],
  repeatedKey: ["replay", "in_progress", "ignored"],
  changedBody: ["replay", "refused", "new_refund"],
  keyScope: ["account", "payment"],
  keyMaxLength: [0, 36, 255],
  reasonMaxLength: [0, 50, 255],
  /** How long a refund takes to show in either payment lookup. */
  lookupLagMs: [0, 5000, 600_000],
  refundInTransactions: ["cancelled_when_full", "cancelled_when_any", "hidden", "own_row"],
  cancelledStatus: ["", "Cancelled"],
  rangeLimit: ["calendar_month", "720_hours"],
  terminalInCheckout: [false, true],
  checkoutAuth: ["either", "bearer", "basic"],
  tipsRefundable: [false, true],
  termsMarkInstallments: [true, false],
  usdRefundable: [false, true],
  /** Calls allowed to an account in one second. As with the lengths, 0 means no limit. */
  ratePerSecond: [0, 1, 10],
  /** With true, every refund's reply is lost, as when Clip answers after the caller has given up. */
  refundsTimeOut: [false, true],
  refundsEnabled: [true, false],
  /** With `daily_sales`, the last 24 hours' sales, less their refunds, must cover a refund. */
  balance: ["ample", "daily_sales"],
} as const;

export type ClipSwitches = { -readonly [Name in keyof typeof CLIP_SWITCHES]: (typeof CLIP_SWITCHES)[Name][number] };

export const DEFAULT_SWITCHES = Object.fromEntries(
  Object.entries(CLIP_SWITCHES).map(([name, values]) => [name, values[0]]),
) as Readonly<ClipSwitches>;

const CHOICES = new Map<string, readonly unknown[]>(Object.entries(CLIP_SWITCHES));

export function checkSwitches(changes: Record<string, unknown>): Partial<ClipSwitches> {
  for (const [name, value] of Object.entries(changes)) {
    const values = CHOICES.get(name);
    if (!values) throw badRequest(`Choose switches from: ${[...CHOICES.keys()].join(", ")}.`);
    if (!values.includes(value)) throw badRequest(`Choose ${name} from: ${JSON.stringify(values)}.`);
  }
  return changes;
}
