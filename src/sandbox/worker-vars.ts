import { GATEWAY_PATH } from "./clip/stand-in.ts";
import type { SandboxSecrets } from "./state.ts";

export const OWNER_EMAIL = "owner@sample.example";
export const STRIPE_ACCOUNT_ID = "acct_sample";
export const CLIP_ACCOUNT_ID = "clip_sample";

/** Every setting and secret that the sandbox gives the Worker. */
export function workerVars(
  urls: { url: string; stripeUrl: string; clipUrl: string },
  secrets: SandboxSecrets,
): Record<string, string> {
  return {
    PUBLIC_URL: urls.url,
    ACCESS_TEAM_URL: urls.url,
    ACCESS_AUD: secrets.accessAudience,
    OWNER_EMAILS: OWNER_EMAIL,
    FORM_SECRET: secrets.formSecret,
    RECEIPT_SECRET: secrets.receiptSecret,
    STRIPE_API_URL: urls.stripeUrl,
    PROVIDER_STRIPE_SAMPLE: secrets.stripeKey,
    PROVIDER_STRIPE_SAMPLE_WEBHOOK: secrets.stripeWebhookSecret,
    CLIP_API_URL: urls.clipUrl,
    CLIP_GATEWAY_URL: urls.clipUrl + GATEWAY_PATH,
    PROVIDER_CLIP_SAMPLE: secrets.clipKey,
  };
}
