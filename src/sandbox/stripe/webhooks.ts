import type { Keys } from "./keys.ts";
import { eventObject } from "./objects.ts";
import type { EventRecord, Scope } from "./records.ts";

export const WEBHOOK_MODES = ["normal", "drop", "repeat", "reorder", "before_reply"] as const;
export type WebhookMode = (typeof WEBHOOK_MODES)[number];
export type Deliver = (
  url: string,
  init: { method: string; headers: Record<string, string>; body: string },
) => Promise<{ ok: boolean }>;

/** With no `eventTypes` it hears of everything. */
type Webhook = { scope: Scope; url: string; secret: string; eventTypes?: string[] };
type Delivery = { webhook: Webhook; event: EventRecord; failures: number; dueAt: number };

const RETRY_DELAYS_MS = [0, 5_000, 60_000];

const deliverByFetch: Deliver = async (url, init) => {
  const response = await fetch(url, { ...init, redirect: "manual", signal: AbortSignal.timeout(10_000) });
  await response.body?.cancel();
  return response;
};

async function sign(secret: string, payload: string): Promise<string> {
  const encoder = new TextEncoder();
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), algorithm, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(payload)));
  return Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Queues events for the registered endpoints. A platform's endpoint also hears of its connected accounts. */
export class Webhooks {
  mode: WebhookMode = "normal";
  readonly registered: Webhook[] = [];
  #queue: Delivery[] = [];
  readonly #keys: Keys;
  readonly #now: () => number;
  readonly #deliver: Deliver;

  constructor(keys: Keys, now: () => number, deliver: Deliver = deliverByFetch) {
    this.#keys = keys;
    this.#now = now;
    this.#deliver = deliver;
  }

  enqueue(event: EventRecord): void {
    if (this.mode === "drop") return;
    const { account, livemode } = event.payment.scope;
    for (const webhook of this.registered) {
      if (webhook.eventTypes && !webhook.eventTypes.includes(event.type)) continue;
      if (webhook.scope.livemode === livemode && this.#keys.reaches(webhook.scope.account, account)) {
        this.#queue.push({ webhook, event, failures: 0, dueAt: 0 });
      }
    }
  }

  async flush(): Promise<void> {
    const now = this.#now();
    // The batch leaves the queue first, so overlapping flushes never send the same delivery.
    const batch = this.#queue.filter((delivery) => delivery.dueAt <= now);
    this.#queue = this.#queue.filter((delivery) => delivery.dueAt > now);
    if (this.mode === "reorder") batch.reverse();
    for (const delivery of this.mode === "repeat" ? [...batch, ...batch] : batch) {
      const accepted = await this.#send(delivery).catch(() => false);
      const delay = RETRY_DELAYS_MS[delivery.failures];
      if (accepted || delay === undefined) continue;
      this.#queue.push({ ...delivery, failures: delivery.failures + 1, dueAt: this.#now() + delay });
    }
  }

  async #send({ webhook, event }: Delivery): Promise<boolean> {
    const { account } = event.payment.scope;
    const body = JSON.stringify({ ...eventObject(event), ...(account !== webhook.scope.account && { account }) });
    const timestamp = Math.floor(this.#now() / 1000);
    const headers = {
      "content-type": "application/json; charset=utf-8",
      "stripe-signature": `t=${timestamp},v1=${await sign(webhook.secret, `${timestamp}.${body}`)}`,
    };
    return (await this.#deliver(webhook.url, { method: "POST", headers, body })).ok;
  }
}
