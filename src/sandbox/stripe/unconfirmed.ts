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
};
export type Unconfirmed = typeof UNCONFIRMED;
