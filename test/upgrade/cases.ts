/** Who and what is in the released ledger, and what must become of it. `write-ledger.ts` makes each case. */

export const OWNER = "owner@sample.example";
export const ADMIN = "admin@sample.example";
export const APPROVER = "approver@sample.example";
export const VIEWER = "viewer@sample.example";

export const NOTES = {
  request: "The customer says that the parcel arrived crushed.",
  rejection: "The return window closed in February.",
  refunded: "Saw it in the dashboard under receipt 4471.",
  notRefunded: "Phoned the provider, who has no trace of it.",
};

/** Format 1 stored the sentence itself. Later formats store a code, which gets today's words. */
const AUTOMATIC = /Approved (by rule|automatically) up to/;

/**
 * `was`: the status that the release left. `ends`: the status once people have done their part, if another.
 * `paid`: every refund of the payment that stands at the provider by then. `page`: what staff must read on its page.
 */
export const CASES = {
  expired: { was: "expired", paid: [] },
  paid: { was: "succeeded", paid: [7500], page: [ADMIN] },
  paidByRule: { was: "succeeded", paid: [2500], page: [AUTOMATIC, "$50.00"] },
  paidByTwo: { was: "succeeded", paid: [25_000], page: [ADMIN, APPROVER] },
  paidInYen: { was: "succeeded", paid: [4800] },
  paidByClip: { was: "succeeded", paid: [12_050] },
  rejected: { was: "rejected", paid: [], page: [APPROVER, NOTES.rejection] },
  canceledByAgent: { was: "canceled", paid: [], page: ["Sample support agent"] },
  canceledByAdmin: { was: "canceled", paid: [], page: [ADMIN] },
  canceledByDisabling: { was: "canceled", paid: [], page: ["Sample retired agent", /disabled/] },
  refusedByClip: { was: "failed", paid: [], page: [/sales do not cover/i] },
  refusedByStripe: { was: "failed", paid: [], page: [/balance does not cover/i] },
  failedLate: { was: "failed", paid: [] },
  failedOnDispute: { was: "failed", paid: [], page: [/dispute/i] },
  resolvedAsRefunded: { was: "succeeded", paid: [14_000], page: [ADMIN, NOTES.refunded] },
  resolvedAsNotRefunded: { was: "failed", paid: [], page: [ADMIN, NOTES.notRefunded] },

  awaiting: { was: "awaiting_approval", ends: "succeeded", paid: [7000] },
  announced: { was: "awaiting_approval", ends: "succeeded", paid: [7700] },
  oneOfTwoVotes: { was: "awaiting_approval", ends: "succeeded", paid: [30_000], page: [APPROVER] },
  returned: { was: "awaiting_approval", ends: "succeeded", paid: [1500, 6800], page: [/outside Refundgate/, "$15.00"] },
  disputed: { was: "awaiting_approval", ends: "rejected", paid: [], page: [/dispute/i] },
  approved: { was: "approved", ends: "succeeded", paid: [7800], page: [ADMIN] },
  heldByPause: { was: "approved", ends: "succeeded", paid: [3000], page: [AUTOMATIC, /paused/i] },
  answerQueued: { was: "submitting", ends: "succeeded", paid: [7600] },
  clipAnswerQueued: { was: "submitting", ends: "succeeded", paid: [18_000] },
  refusalQueued: { was: "submitting", ends: "failed", paid: [] },
  pending: { was: "pending", ends: "succeeded", paid: [7200] },
  pendingAtClip: { was: "pending", ends: "succeeded", paid: [17_000] },
  replyLost: { was: "outcome_unknown", ends: "succeeded", paid: [7300] },
  requestLost: { was: "outcome_unknown", ends: "succeeded", paid: [7400] },
  unknownAtClip: { was: "outcome_unknown", ends: "succeeded", paid: [16_000] },
};
