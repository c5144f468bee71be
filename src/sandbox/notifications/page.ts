import { html } from "hono/html";
import { type Markup, signedInPage } from "../access/pages.ts";
import { NOTIFICATIONS_PATH } from "../names.ts";
import { NOTIFICATIONS_KEPT, type SentNotification } from "./sent.ts";

const KIND_WORDS: Record<SentNotification["kind"], string> = { slack: "Slack", webhook: "Webhook", email: "E-mail" };

/** An e-mail's subject, a Slack message's text, or a webhook's type. */
function headlineOf({ kind, body }: SentNotification): string {
  if (kind === "email") return /^Subject: (.*)/.exec(body)?.[1] ?? "";
  try {
    return String(JSON.parse(body)[kind === "slack" ? "text" : "type"]);
  } catch {
    return "A message that is too long to show whole";
  }
}

function outcomeOf({ answer }: SentNotification): string {
  if (answer === null) return "Waiting for your handler.";
  if (answer.by === "handler") return `Your handler answered ${answer.status}. ${answer.text}`;
  return answer.status === 200 ? "Accepted by the sandbox." : answer.text;
}

function notificationCard(notification: SentNotification): Markup {
  const { at, kind, url, signatureHeaders, body } = notification;
  const headers = signatureHeaders.map(([name, value]) => `${name}: ${value}\n`).join("");
  const time = new Date(at).toISOString().slice(0, 19).replace("T", " ");
  return html`<section>
    <small>${KIND_WORDS[kind]} · ${time} UTC · ${url}</small>
    <h2>${headlineOf(notification)}</h2>
    <p>${outcomeOf(notification)}</p>
    <details><summary>What was sent</summary><pre>${headers && `${headers}\n`}${body}</pre></details>
  </section>`;
}

export function notificationsPage(sent: SentNotification[]): Markup {
  return signedInPage(
    "Notifications sent",
    NOTIFICATIONS_PATH,
    html`<p>The latest ${NOTIFICATIONS_KEPT} e-mails, Slack messages and webhooks since the sandbox started, newest first. Each retry
        is listed. <a href="${NOTIFICATIONS_PATH}">Refresh</a></p>
      ${
        sent.length > 0
          ? sent.map(notificationCard)
          : html`<section><p>None yet. In the console, send a test under Settings, Notifications, or request a
              refund.</p></section>`
      }`,
  );
}
