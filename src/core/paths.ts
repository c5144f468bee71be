/** Console paths that appear in API answers and notifications, and so must not change. */

export function refundPath(refundId: string): string {
  return `/admin/refunds/${refundId}`;
}

export function webhookPath(connectionId: string): string {
  return `/webhooks/${connectionId}`;
}

export const JWKS_PATH = "/.well-known/jwks.json";
