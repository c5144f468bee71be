/** What must become of the cases in the shop of format 2, which has those of format 1 and more. */
import { ADMIN, APPROVER, CASES as FIRST_CASES } from "../cases.ts";

export const ERASED = { email: "erased@sample.example", name: "Erin Gone (sample)" };
export const CAPITAL_ADDRESS = "Émile@sample.example";
export const BULK_MESSAGE = "The event went ahead as planned.";
/** A connection names this secret, which is no longer set. */
export const LOST_SECRET = "PROVIDER_SPARE";

export const CASES = {
  ...FIRST_CASES,
  beforeZoneChange: { was: "rejected", paid: [] },
  erased: { was: "succeeded", paid: [8100] },
  askedAfterErasure: { was: "canceled", paid: [] },
  capital: { was: "succeeded", paid: [8200] },
  replaced: { was: "rejected", paid: [6000] },
  bulkRejected: { was: "rejected", paid: [], page: [APPROVER, BULK_MESSAGE] },
  bulkDrafted: { was: "awaiting_approval", ends: "succeeded", paid: [8500] },
  bulkRunning: { was: "awaiting_approval", ends: "succeeded", paid: [8600] },
  withTransfer: { was: "approved", ends: "succeeded", paid: [8700], page: [ADMIN] },
  /** Its approval is stored in the journal, and has not reached the ledger. */
  pendingBatch: { was: "approved", ends: "succeeded", paid: [8800] },
};
