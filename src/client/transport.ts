/** Sends one call, with time-outs and retries. This is the only place that holds the key. */
import { type Answer, readAnswer } from "./answer.ts";
import { baseUrl, bearerKey, customerHeader, duration, retryCount } from "./checks.ts";
import { type Failure, invalid, RefundgateError } from "./error.ts";
import { sleep, within } from "./timing.ts";
import type { Customer, RefundgateOptions } from "./types.ts";

const FIRST_PAUSE_MS = 500;
const LONGEST_BACKOFF_MS = 8000;
const LONGEST_RETRY_AFTER_MS = 60_000;

interface Call {
  url: string;
  /** Present on a write. Serialized once, so that every try sends the same bytes. */
  body?: string;
  /** How long the gateway was asked to hold the answer. */
  heldMs?: number;
  signal?: AbortSignal;
}

function pauseMs(retriesSoFar: number, retryAfterMs = 0): number {
  const backoff = Math.min(FIRST_PAUSE_MS * 2 ** retriesSoFar, LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
  return Math.max(backoff, Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS));
}

/** Only the words are kept: an error from a custom fetch can carry the request's headers. */
function networkFailure(error: unknown): Failure {
  const cause = error instanceof Error && error.cause instanceof Error && error.cause.message ? error.cause : error;
  const words = cause instanceof Error ? cause.message : String(cause);
  return { code: "network_error", detail: `No answer came from the gateway (${words}).` };
}

export class Transport {
  readonly #url: string;
  readonly #apiKey: string;
  readonly #timeoutMs: number;
  readonly #maxRetries: number;
  readonly #fetch: RefundgateOptions["fetch"];
  readonly #customer: string | undefined;

  constructor({ url, apiKey, timeoutMs = 30_000, maxRetries = 2, fetch }: RefundgateOptions, customer?: string) {
    this.#url = baseUrl(url);
    this.#apiKey = bearerKey(apiKey);
    this.#timeoutMs = duration(timeoutMs);
    this.#maxRetries = retryCount(maxRetries);
    this.#fetch = fetch;
    this.#customer = customer;
  }

  forCustomer(customer: Customer): Transport {
    if (this.#customer !== undefined)
      throw invalid("customer", "is already set on this client, and cannot be changed.");
    const options = { url: this.#url, apiKey: this.#apiKey, timeoutMs: this.#timeoutMs, maxRetries: this.#maxRetries };
    return new Transport({ ...options, fetch: this.#fetch }, customerHeader(customer));
  }

  get<Result>(path: string, query: object = {}, options: Pick<Call, "heldMs" | "signal"> = {}): Promise<Result> {
    const url = new URL(this.#url + path);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
    }
    return this.#send({ url: url.href, ...options });
  }

  post<Result>(path: string, body: object = {}): Promise<Result> {
    return this.#send({ url: this.#url + path, body: JSON.stringify(body) });
  }

  async #send<Result>(call: Call): Promise<Result> {
    let outcomeUncertain = false;
    for (let retries = 0; ; retries++) {
      const answer = await this.#tryOnce(call);
      if ("body" in answer) return answer.body as Result;
      // A later refusal says nothing about an earlier try whose answer was lost.
      outcomeUncertain ||= call.body !== undefined && answer.mayHaveRun;
      if (!answer.retry || retries >= this.#maxRetries) {
        throw new RefundgateError({ ...this.#withoutKey(answer.failure), outcomeUncertain });
      }
      await sleep(pauseMs(retries, answer.retryAfterMs), call.signal);
    }
  }

  async #tryOnce({ url, body, heldMs = 0, signal }: Call): Promise<Answer> {
    const ms = this.#timeoutMs + heldMs;
    const late = new Error(`The gateway did not answer within ${ms} ms.`);
    // Called without a receiver: Workers and browsers refuse a fetch that is called as a method of something else.
    const send = this.#fetch ?? fetch;
    const init: RequestInit = {
      method: body === undefined ? "GET" : "POST",
      headers: {
        Accept: "application/json",
        Authorization: `Bearer ${this.#apiKey}`,
        ...(this.#customer !== undefined && { "Refundgate-Customer": this.#customer }),
        ...(body !== undefined && { "Content-Type": "application/json" }),
      },
      body,
      // Workers do not have "error".
      redirect: "manual",
    };
    try {
      return await within({ ms, reason: late, signal }, async (stop) =>
        readAnswer(await send(url, { ...init, signal: stop })),
      );
    } catch (error) {
      signal?.throwIfAborted();
      const failure: Failure = error === late ? { code: "timeout", detail: late.message } : networkFailure(error);
      return { failure, mayHaveRun: true, retry: true };
    }
  }

  #withoutKey(failure: Failure): Failure {
    return JSON.parse(JSON.stringify(failure).replaceAll(this.#apiKey, "[apiKey]"));
  }
}
