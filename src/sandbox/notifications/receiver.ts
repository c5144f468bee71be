import { type Mail, NOTIFICATIONS_KEPT, type SentNotification } from "./sent.ts";

type Answer = NonNullable<SentNotification["answer"]>;

const SIGNATURE_HEADERS = ["webhook-id", "webhook-timestamp", "webhook-signature"];
const FORWARDED_HEADERS = [...SIGNATURE_HEADERS, "content-type", "user-agent"];
/** Under the Worker's own ten seconds, so that it hears why. */
const HANDLER_TIMEOUT_MS = 9000;
const BODY_CHARACTERS = 16_000;
const ANSWER_CHARACTERS = 1000;
const ACCEPTED: Answer = { status: 200, text: "ok", by: "sandbox" };

interface Post {
  url: string;
  headers: Pick<Headers, "get">;
  text(): Promise<string>;
}

const headersNamed = ({ headers }: Post, names: string[]): [string, string][] =>
  names.flatMap((name) => {
    const value = headers.get(name);
    return value === null ? [] : [[name, value]];
  });

async function beginningOf(response: Response): Promise<string> {
  let text = "";
  for await (const chunk of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += chunk;
    if (text.length >= ANSWER_CHARACTERS) break;
  }
  return text.slice(0, ANSWER_CHARACTERS);
}

async function forward(handlerUrl: string, post: Post, body: string): Promise<Answer> {
  try {
    const response = await fetch(handlerUrl, {
      method: "POST",
      headers: headersNamed(post, FORWARDED_HEADERS),
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(HANDLER_TIMEOUT_MS),
    });
    return { status: response.status, text: await beginningOf(response).catch(() => ""), by: "handler" };
  } catch {
    const text = `Your handler could not be reached, or did not answer in ${HANDLER_TIMEOUT_MS / 1000} seconds.`;
    return { status: 502, text, by: "sandbox" };
  }
}

/** Stands in for Slack, for e-mail and for every webhook's receiver. */
export class NotificationReceiver {
  /** Newest first. */
  readonly sent: SentNotification[] = [];
  readonly handlerUrl: string | undefined;

  constructor(handlerUrl?: string) {
    this.handlerUrl = handlerUrl;
  }

  #keep(notification: SentNotification): void {
    this.sent.unshift(notification);
    this.sent.splice(NOTIFICATIONS_KEPT);
  }

  async receiveEmail(post: Post): Promise<Response> {
    const { from, to, subject, text }: Mail = JSON.parse(await post.text());
    const body = `Subject: ${subject}\nFrom: ${from.name} <${from.email}>\nTo: ${to}\n\n${text}`;
    this.#keep({ at: Date.now(), kind: "email", url: to, signatureHeaders: [], body, answer: ACCEPTED });
    return new Response(null, { status: 204 });
  }

  async receive(post: Post): Promise<Response> {
    const body = await post.text();
    const signatureHeaders = headersNamed(post, SIGNATURE_HEADERS);
    const notification: SentNotification = {
      at: Date.now(),
      kind: signatureHeaders.length > 0 ? "webhook" : "slack",
      url: post.url,
      signatureHeaders,
      body: body.slice(0, BODY_CHARACTERS),
      answer: null,
    };
    this.#keep(notification);
    notification.answer =
      notification.kind === "webhook" && this.handlerUrl ? await forward(this.handlerUrl, post, body) : ACCEPTED;
    const { status, text } = notification.answer;
    return new Response(text || null, { status, headers: { "Content-Type": "text/plain; charset=utf-8" } });
  }
}
