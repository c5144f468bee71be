/** Gives a world stand-ins that keep or restore a journal. `code` holds the exports of the release, or today's. */
export function replaceStandIns(code, world, options) {
  const now = () => world.now;
  const deliver = async (url, init) => ({ ok: Boolean(world.webhooks.push({ url, ...init })) });
  world.stripe = new code.StripeStandIn({ now, deliver, ...options("stripe") });
  world.stripe.addKey(code.STRIPE_KEY, "acct_world");
  world.stripe.addWebhook({
    key: code.STRIPE_KEY,
    url: code.STRIPE_CONNECTION,
    secret: world.vars.PROVIDER_STRIPE_WEBHOOK,
    eventTypes: code.EVENT_TYPES,
  });
  world.clip = new code.ClipStandIn({ now, ...options("clip") });
  world.clip.addCredential(code.CLIP_KEY, "clip_world");
}
