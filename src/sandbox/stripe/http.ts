import type { Reply } from "./replies.ts";

export type Incoming = {
  method: string;
  path: string;
  /** The method and the path with its id taken out, such as `GET /v1/refunds/:id`. */
  route: string;
  id: string;
  query: string;
  body: string;
  key: string;
  account?: string;
  version?: string;
  idempotencyKey?: string;
  signal?: AbortSignal | null;
};

/** Builds no Request for the usual call, a URL with a text body, because that is the costly part. */
export function readRequest(input: string | URL | Request, init: RequestInit = {}): Incoming | Promise<Incoming> {
  const body = init.body ?? "";
  if ((typeof input === "string" || input instanceof URL) && typeof body === "string") return parse(input, init, body);
  const request = new Request(input, init);
  return request.text().then((text) => parse(request.url, request, text));
}

function parse(
  address: string | URL,
  init: Pick<RequestInit, "method" | "headers" | "signal">,
  body: string,
): Incoming {
  const { pathname: path, search: query } = new URL(address);
  const method = init.method?.toUpperCase() ?? "GET";
  const given = init.headers ?? {};
  const pairs = Symbol.iterator in given ? [...(given as Iterable<[string, string]>)] : Object.entries(given);
  const headers = new Map(pairs.map(([name, value]) => [name.toLowerCase(), String(value)]));
  const segments = path.split("/");
  const idAt = segments[2] === "checkout" || segments[2] === "radar" ? 4 : 3;
  const id = segments[idAt] ?? "";
  return {
    method,
    path,
    route: `${method} ${id ? segments.with(idAt, ":id").join("/") : path}`,
    id,
    query,
    body,
    key: keyFrom(headers.get("authorization") ?? ""),
    account: headers.get("stripe-account") ?? headers.get("stripe-context"),
    version: headers.get("stripe-version"),
    idempotencyKey: method === "POST" ? headers.get("idempotency-key") : undefined,
    signal: init.signal,
  };
}

/** Stripe takes the key as a bearer token or, as in `curl -u key:`, as the user name. */
function keyFrom(authorization: string): string {
  const [scheme = "", credential = ""] = authorization.split(" ");
  if (scheme.toLowerCase() === "bearer") return credential;
  try {
    return scheme.toLowerCase() === "basic" ? (atob(credential).split(":")[0] ?? "") : "";
  } catch {
    return "";
  }
}

export function toResponse({ status, body, headers }: Reply, requestId: string): Response {
  return new Response(body, {
    status,
    headers: { "Content-Type": "application/json", "Request-Id": requestId, ...headers },
  });
}

/** A caller that gives up stops waiting, but the work goes on, as it would on a server. */
export function unlessAborted<Result>(work: Promise<Result>, signal?: AbortSignal | null): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
