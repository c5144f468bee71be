/** Shared by the Worker, which signs receipts, and the command line, which checks them. */

export const RECEIPT_TYPE = "refundgate-receipt+jwt";

export const RECEIPT_MEANING =
  "This is Refundgate's record at the time of issue. It is not the bank's, and does not prove that the money arrived.";

export interface ReceiptClaims {
  iss: string;
  iat: number;
  meaning: string;
  refund: { id: string; status: string; amountDisplay: string; mode: string; replacedBy?: string };
  approvedBy: string[];
  /** Those of them who signed their approval. Missing if none did. */
  signedWithPasskeyBy?: string[];
}
