import { html } from "hono/html";
import { GUIDE_PATH } from "../names.ts";
import { type Markup, signedInPage } from "./pages.ts";

export interface Guide {
  accountId: string;
  noticeSecret: string;
  handlerUrl: string | undefined;
}

export function guidePage({ accountId, noticeSecret, handlerUrl }: Guide, paymentId?: string): Markup {
  const forwarding = handlerUrl
    ? html`Webhooks are passed on to your handler at <code>${handlerUrl}</code>.`
    : html`To pass webhooks on to your own handler, start the sandbox with
        <code>--forward-webhooks http://127.0.0.1:3000/refunds</code>.`;
  return signedInPage(
    "Set up a workspace",
    GUIDE_PATH,
    html`<p><a href="/admin/workspaces">Make a workspace</a> in test mode, and follow its set-up page with these values.
        Every secret is already stored under the name that its form suggests.</p>
      <section>
        <h2>A second Stripe account</h2>
        <dl>
          <dt>Account id</dt><dd><code>${accountId}</code></dd>
          <dt>Secret</dt><dd><code>PROVIDER_STRIPE_TEST</code></dd>
          <dt>Webhook</dt><dd>Already added, and signed with <code>PROVIDER_STRIPE_TEST_WEBHOOK</code></dd>
        </dl>
        <p>It has sample payments in USD and EUR from the past week. Connect the whole account, and import them on the
          connection's page. A new payment sends a signed event.</p>
        <form method="post" action="${GUIDE_PATH}"><button>Make a sample payment</button></form>
        ${paymentId && html`<p role="status">The payment's id is <code>${paymentId}</code>.</p>`}
      </section>
      <section>
        <h2>Notifications</h2>
        <dl>
          <dt>E-mail</dt><dd>It is on for every member. It is shown under Notifications sent, and goes nowhere.</dd>
          <dt>Slack secrets</dt><dd><code>NOTICE_SLACK</code>, and <code>NOTICE_SLACK_2</code> for a second channel</dd>
          <dt>Webhook URL</dt><dd>Any, such as <code>https://shop.example/refunds</code>. No notification leaves this machine.</dd>
          <dt>Signing secret</dt><dd><code>NOTICE_WEBHOOK</code>, which holds <code>${noticeSecret}</code></dd>
        </dl>
        <p>${forwarding}</p>
      </section>`,
  );
}
