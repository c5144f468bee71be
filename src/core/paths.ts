/** Addresses that leave the console, in answers and notices, and so must not change. */

export function refundPath(refundId: string): string {
  return `/admin/refunds/${refundId}`;
}

export function webhookPath(connectionId: string): string {
  return `/webhooks/${connectionId}`;
}

export const JWKS_PATH = "/.well-known/jwks.json";
