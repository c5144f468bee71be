/** Imports nothing, so that the command line can name these before it loads the sandbox. */
export const GUIDE_PATH = "/_sandbox/guide";
export const NOTIFICATIONS_PATH = "/_sandbox/notices";
export const SECOND_STRIPE_ACCOUNT_ID = "acct_sample2";
