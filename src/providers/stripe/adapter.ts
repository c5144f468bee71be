/** The way in to all that needs Stripe's SDK, which is loaded at its first use. */
import Stripe from "stripe";
import type { Connection } from "../../core/policy/policy.ts";
import { PROVIDER_TIMEOUT_MS } from "../../core/refund/schedule.ts";
import type { Fetch, Outside, Provider } from "../provider.ts";
import { StripeAccount } from "./account.ts";

export { readWebhook } from "./webhooks.ts";

/** Making a client builds every resource of the SDK, so each is kept. */
const clients = new WeakMap<Fetch, Map<string, Stripe>>();

/**
 * Keeps two things from the SDK: a connection error's code, as it resends on ECONNRESET and EPIPE even with
 * retries off, and a body that is a bare JSON string, number or boolean, on which its call never settles.
 * It follows no redirect, which would make one attempt two POSTs.
 */
function guarded(fetcher: Fetch): Fetch {
  return async (url, init) => {
    const response = await fetcher(url, { ...init, redirect: "manual" }).catch(() => {
      throw new Error("The request got no answer.");
    });
    const body = await response.text().catch(() => "");
    if (response.status >= 300 && response.status < 400) throw new Error("The answer is a redirect.");
    if (!body.trimStart().startsWith("{")) throw new Error("The answer is not a JSON object.");
    return new Response(body, response);
  };
}

function clientFor(secret: string, address: string, fetcher: Fetch): Stripe {
  const known = clients.get(fetcher) ?? new Map<string, Stripe>();
  const key = `${address} ${secret}`;
  let client = known.get(key);
  if (!client) {
    const url = new URL(address);
    const protocol = url.protocol === "http:" ? "http" : "https";
    client = new Stripe(secret, {
      host: url.hostname,
      port: url.port || (protocol === "http" ? 80 : 443),
      protocol,
      httpClient: Stripe.createFetchHttpClient(guarded(fetcher) as typeof fetch),
      // One call must be one attempt: only the refund machine may decide to send again.
      maxNetworkRetries: 0,
      timeout: PROVIDER_TIMEOUT_MS,
      telemetry: false,
    });
    clients.set(fetcher, known.set(key, client));
  }
  return client;
}

export function openAccount(connection: Connection, secret: string, { settings, fetch }: Outside): Provider {
  const address = settings.optional("STRIPE_API_URL") ?? "https://api.stripe.com";
  return new StripeAccount(clientFor(secret, address, fetch), connection);
}
