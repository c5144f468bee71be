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
    EMAIL_FROM: "refunds@sample.example",
    FORM_SECRET: secrets.formSecret,
    RECEIPT_SECRET: secrets.receiptSecret,
    STRIPE_API_URL: urls.stripeUrl,
    PROVIDER_STRIPE_SAMPLE: secrets.stripeKey,
    PROVIDER_STRIPE_SAMPLE_WEBHOOK: secrets.stripeWebhookSecret,
    // These and the notifications' have the names that the console's forms suggest.
    PROVIDER_STRIPE_TEST: secrets.secondStripeKey,
    PROVIDER_STRIPE_TEST_WEBHOOK: secrets.secondStripeWebhookSecret,
    CLIP_API_URL: urls.clipUrl,
    CLIP_GATEWAY_URL: urls.clipUrl + GATEWAY_PATH,
    PROVIDER_CLIP_SAMPLE: secrets.clipKey,
    NOTICE_SLACK: "https://slack.example/first-channel",
    NOTICE_SLACK_2: "https://slack.example/second-channel",
    NOTICE_WEBHOOK: secrets.noticeSecret,
  };
}
