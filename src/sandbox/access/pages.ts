import { html } from "hono/html";
import { GUIDE_PATH, NOTIFICATIONS_PATH } from "../names.ts";
import { SIGN_IN_PATH } from "./credentials.ts";

export type Markup = ReturnType<typeof html>;

const LINKS = {
  "/admin": "Console",
  [GUIDE_PATH]: "Guide",
  [NOTIFICATIONS_PATH]: "Notifications sent",
  [SIGN_IN_PATH]: "Switch person",
};

function page(title: string, content: Markup, navigation?: Markup): Markup {
  return html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title} · Refundgate sandbox</title>
    <link rel="icon" href="data:,">
    <style>
      :root { color-scheme: light dark; background: Canvas; font: 16px/1.5 system-ui, sans-serif; }
      main { max-width: 42rem; margin: 6vh auto; padding: 0 1rem; overflow-wrap: anywhere; }
      h1 { font-size: 1.5rem; margin: 0.25rem 0 1rem; }
      h2 { font-size: 1.1rem; margin: 0.25rem 0; }
      nav { display: flex; flex-wrap: wrap; gap: 0.25rem 1rem; margin: 0.5rem 0 1.5rem; line-height: 44px; }
      summary { line-height: 44px; }
      [aria-current] { color: inherit; font-weight: 600; text-decoration: none; }
      section { border: 1px solid #8886; border-radius: 0.5rem; padding: 0.75rem 1rem; margin: 1rem 0; }
      section p, dl { margin: 0.5rem 0; }
      dt { font-weight: 600; }
      dd { margin: 0 0 0.5rem; }
      code, pre { font: 0.875rem/1.5 ui-monospace, monospace; white-space: pre-wrap; }
      form { display: grid; gap: 0.5rem; max-width: 24rem; }
      input, button { font: inherit; padding: 0.5rem 0.75rem; }
    </style>
  </head>
  <body>
    <main><small>Refundgate sandbox</small>${navigation}<h1>${title}</h1>${content}</main>
  </body>
</html>`;
}

export function signedInPage(title: string, current: string, content: Markup): Markup {
  const links = Object.entries(LINKS).map(
    ([path, label]) => html`<a href="${path}" ${path === current && html`aria-current="page"`}>${label}</a>`,
  );
  return page(title, content, html`<nav>${links}</nav>`);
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
  return signedInPage(
    "Switch person",
    SIGN_IN_PATH,
    html`<p>You are signed in as <strong>${email}</strong>. Enter another e-mail address to see what that person sees.</p>
      <form method="post" action="${SIGN_IN_PATH}">
        <label for="email">E-mail address</label>
        <input id="email" name="email" type="email" required>
        ${problem && html`<p role="alert">${problem}</p>`}
        <button>Switch</button>
      </form>`,
  );
}
