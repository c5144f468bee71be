/** The Worker's bindings, as wrangler.toml declares them. */

import { Ledger } from "./database/ledger.ts";
import type { JournalObject } from "./journal/protocol.ts";
import type { BackgroundWakeUp, RefundWakeUp } from "./queue/messages.ts";
import type { RefundObject } from "./refund-object.ts";
import type { EmailBinding, Services } from "./services.ts";
import { Settings } from "./settings.ts";

export interface Env {
  DB: D1Database;
  REFUND_REQUEST: DurableObjectNamespace;
  JOURNAL: DurableObjectNamespace;
  /** Another name is another journal, which adopts the ledger as it stands. */
  JOURNAL_NAME?: string;
  REFUND_QUEUE: Queue<RefundWakeUp>;
  BACKGROUND_QUEUE: Queue<BackgroundWakeUp>;
  /** `npm run deploy` adds it once EMAIL_FROM is set. */
  EMAIL?: EmailBinding;
  OAUTH_KV: KVNamespace;
  CALL_LIMITER: RateLimit;
  /** Without it, a customer is bounded only by the key's rate. */
  CUSTOMER_CALL_LIMITER?: RateLimit;
  REGISTRATION_LIMITER: RateLimit;
  /** The region of the database. Each step is a D1 round trip, so objects belong near it rather than near the caller. */
  LOCATION_HINT?: DurableObjectLocationHint;
}

const plainFetch: Services["fetch"] = (url, init) => fetch(url, init);

function placementOf(env: Env): DurableObjectNamespaceGetDurableObjectOptions | undefined {
  return env.LOCATION_HINT ? { locationHint: env.LOCATION_HINT } : undefined;
}

export function journalOf(env: Env): JournalObject {
  return env.JOURNAL.getByName(env.JOURNAL_NAME || "main", placementOf(env)) as unknown as JournalObject;
}

export function servicesFor(env: Env, context: Pick<ExecutionContext, "waitUntil">): Services {
  return {
    settings: new Settings(env),
    ledger: new Ledger(env.DB),
    journal: () => journalOf(env),
    refundObject: (refundId) => env.REFUND_REQUEST.getByName(refundId, placementOf(env)) as unknown as RefundObject,
    refundQueue: env.REFUND_QUEUE,
    backgroundQueue: env.BACKGROUND_QUEUE,
    email: env.EMAIL,
    fetch: plainFetch,
    now: () => Date.now(),
    sleep: (ms) => scheduler.wait(ms),
    timer: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    log: (entry) => console.log(JSON.stringify(entry)),
    defer: (work) => context.waitUntil(work),
  };
}
