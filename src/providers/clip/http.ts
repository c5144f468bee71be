/** Calls to Clip's two hosts, which take three kinds of authorization between them. */
import type * as z from "zod";
import { PROVIDER_TIMEOUT_MS } from "../../core/refund/schedule.ts";
import { type Outside, ProviderProblem, RateLimited } from "../provider.ts";

export type Api = "refunds" | "checkout" | "transactions";

export interface Answer {
  status: number;
  /** Undefined if it was not JSON. */
  body: unknown;
}

export class ClipHttp {
  readonly #secret: string;
  readonly #outside: Outside;

  constructor(secret: string, outside: Outside) {
    this.#secret = secret;
    this.#outside = outside;
  }

  #authorization(api: Api): string {
    const [apiKey, liveSecret] = this.#secret.split(":");
    return liveSecret === undefined || api === "checkout" ? `Bearer ${apiKey}` : `Basic ${btoa(this.#secret)}`;
  }

  /** Null if no answer came. */
  async call(api: Api, path: string, post?: { body: object; key: string }): Promise<Answer | null> {
    const { settings, fetch } = this.#outside;
    const host =
      api === "transactions"
        ? (settings.optional("CLIP_GATEWAY_URL") ?? "https://api-gw.payclip.com")
        : (settings.optional("CLIP_API_URL") ?? "https://api.payclip.com");
    const headers = {
      Authorization: this.#authorization(api),
      // Clip's firewall turns some default agents away.
      "User-Agent": "Refundgate",
      Accept:
        api === "transactions" ? `application/vnd.com.payclip.v${path.includes("?") ? 2 : 1}+json` : "application/json",
      // Clip asks for it even on a GET.
      "Content-Type": "application/json",
      ...(post && { "idempotency-key": post.key }),
    };
    try {
      const response = await fetch(host.replace(/\/$/, "") + path, {
        method: post ? "POST" : "GET",
        headers,
        body: post && JSON.stringify(post.body),
        redirect: "manual",
        signal: AbortSignal.timeout(PROVIDER_TIMEOUT_MS),
      });
      return { status: response.status, body: await response.json().catch(() => undefined) };
    } catch {
      return null;
    }
  }

  /** Null for a 404. */
  async read<Shape extends z.ZodType>(api: Api, path: string, shape: Shape): Promise<z.output<Shape> | null> {
    const answer = await this.call(api, path);
    if (!answer) throw new ProviderProblem({ code: "unreachable", provider: "Clip" });
    if (answer.status === 429) throw new RateLimited({ code: "too_many_calls", provider: "Clip" });
    if (answer.status === 404) return null;
    if (answer.status === 401 || answer.status === 403) {
      throw new ProviderProblem({ code: "key_rejected_by_api", provider: "Clip", api, httpStatus: answer.status });
    }
    const parsed = shape.safeParse(answer.body);
    if (answer.status === 200 && parsed.success) return parsed.data;
    throw new ProviderProblem({ code: "unreadable", provider: "Clip", httpStatus: answer.status });
  }
}
