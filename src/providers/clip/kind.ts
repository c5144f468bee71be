import { loadOnce } from "../load-once.ts";
import type { ProviderKind } from "../provider.ts";
import { ClipHttp } from "./http.ts";
import { RECEIPT_NUMBER, TRANSACTION_ID } from "./ids.ts";
import { CLIP_LIMITS } from "./limits.ts";

export const loadClipAdapter = loadOnce(() => import("./account.ts"));

export const clip: ProviderKind = {
  label: "Clip",
  limits: CLIP_LIMITS,
  currencies: ["mxn"],
  canVerifyAccount: false,
  hasMetadata: false,
  secretAdvice: [
    "Make a credential that may refund in Clip's developer dashboard.",
    "The secret is the test_ key in a test workspace, and API_KEY:SECRET, with the colon, in a live one.",
  ],
  permissions: [],
  chargeIdIsReceiptNumber: true,
  checkSteps: [
    "Clip cannot be asked about a refund whose answer was lost, so Refundgate will not send it again.",
    "In Clip's dashboard, open Transactions and find the payment by its receipt number.",
    "Look for a refund or cancellation of this amount, made at the time of the send. Its reason contains this refund's id.",
    "If you cannot tell, ask Clip's support before you resolve it.",
  ],

  isPaymentId: (text) => TRANSACTION_ID.test(text) || RECEIPT_NUMBER.test(text),

  secretProblem(secret, mode) {
    const isTest = secret.startsWith("test_");
    if (mode === "test")
      return /^test_[\w-]+$/.test(secret) ? null : "is not a Clip test key, which begins with test_.";
    if (isTest) return "is a test key, but this is a live workspace.";
    return /^[\w.+/=-]+:[\w.+/=-]+$/.test(secret) ? null : "must be Clip's API key and its secret, joined by a colon.";
  },

  async open(connection, secret, outside) {
    const { ClipAccount } = await loadClipAdapter();
    return new ClipAccount(new ClipHttp(secret, outside), connection.mode === "live", outside.now);
  },
};
