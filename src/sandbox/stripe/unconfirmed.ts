/** Each is something that Stripe's documents leave open, set to what is most likely. */
export const UNCONFIRMED = {
  /** One source says that Charges and Refunds covers them. */
  fraudWarningsNeedOwnPermission: false,
  /** Whether a charge still names its review once that is closed. */
  closedReviewStaysOnCharge: true,
  destinationChargesHaveGroup: true,
  /** Stripe's pages disagree. */
  refundsBoleto: false,
  /** Older pages say 180. */
  bancontactDays: 730,
  /** Whether a DELETE ends a subscription that a schedule manages. */
  deletesScheduledSubscription: true,
  /** Whether it also stops the collection of the customer's other invoices. */
  cancelingStopsAllInvoices: false,
  /** Refunds lower what can be credited. Whether the one that a credit note links is exempt. */
  linkedRefundIsCreditable: true,
  linksPendingRefund: true,
  linksRefundTwice: false,
  /** Whether a credit note is voided when its refund fails later. */
  failedRefundVoidsCreditNote: false,
};
export type Unconfirmed = typeof UNCONFIRMED;
