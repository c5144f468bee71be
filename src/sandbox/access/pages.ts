import { html } from "hono/html";
import { SIGN_IN_PATH } from "./credentials.ts";

type Markup = ReturnType<typeof html>;

function page(title: string, content: Markup): Markup {
  return html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title} · Refundgate sandbox</title>
    <link rel="icon" href="data:,">
    <style>
      :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
      main { max-width: 28rem; margin: 15vh auto; padding: 0 1.5rem; overflow-wrap: anywhere; }
      h1 { font-size: 1.5rem; margin: 0.25rem 0 1rem; }
      form { display: grid; gap: 0.5rem; }
      input, button { font: inherit; padding: 0.5rem 0.75rem; }
    </style>
  </head>
  <body>
    <main><small>Refundgate sandbox</small><h1>${title}</h1>${content}</main>
  </body>
</html>`;
}

export function signedOutPage(returnUrl?: string): Markup {
  return page(
    "Sign in from your terminal",
    html`<p>Open the sign-in link printed in the terminal where you started the sandbox.</p>
      ${returnUrl && html`<p>Then <a href="${returnUrl}">go on where you were</a>.</p>`}
      <p>The link stands in for Cloudflare Access. An agent's key cannot sign in.</p>`,
  );
}

export function switchPersonPage(email: string, problem?: string): Markup {
  return page(
    "Switch person",
    html`<p>You are signed in as <strong>${email}</strong>. Enter another address to see what that person sees.</p>
      <form method="post" action="${SIGN_IN_PATH}">
        <label for="email">E-mail address</label>
        <input id="email" name="email" type="email" required>
        ${problem && html`<p role="alert">${problem}</p>`}
        <button>Switch</button>
      </form>
      <p><a href="/admin">Back to the console</a></p>`,
  );
}
