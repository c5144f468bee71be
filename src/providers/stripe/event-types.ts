/** What a merchant subscribes the endpoint to. Any other event is ignored. */
export const EVENT_TYPES = [
  "charge.succeeded",
  "charge.captured",
  "charge.updated",
  "charge.dispute.created",
  "charge.dispute.funds_withdrawn",
  "charge.dispute.closed",
  "refund.created",
  "refund.updated",
  "refund.failed",
];
