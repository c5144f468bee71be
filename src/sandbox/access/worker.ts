// Stands in for Cloudflare Access. It runs in workerd, in front of the real Worker, and serves the
// sandbox's own pages.
import { createHash } from "node:crypto";
import { type Context, Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { isLoopback, LOOPBACK, refuseForeignRequest } from "../loopback.ts";
import { GUIDE_PATH, NOTIFICATIONS_PATH } from "../names.ts";
import { notificationsPage } from "../notifications/page.ts";
import type { Mail, SentNotification } from "../notifications/sent.ts";
import { type AccessSettings, cookieName, emailInSession, SIGN_IN_PATH, sessionFor, signToken } from "./credentials.ts";
import { type Guide, guidePage } from "./guide.ts";
import { signedOutPage, switchPersonPage } from "./pages.ts";

type Service = { fetch(request: Request | string): Promise<Response> };
interface AccessEnv {
  Bindings: { SETTINGS: AccessSettings } & Record<
    "WORKER" | "RECEIVE_NOTIFICATION" | "RECEIVE_EMAIL" | "LIST_NOTIFICATIONS" | "GUIDE" | "MAKE_PAYMENT",
    Service
  >;
}
type AccessContext = Context<AccessEnv>;

const LOGIN_PATH = "/cdn-cgi/access/login";
const TOKEN_SECONDS = 3600;
const RENEW_SECONDS = 300;
const COOKIE_SECONDS = 30 * 24 * 3600;

const tokens = new Map<string, { token: string; exp: number }>();

async function tokenFor(settings: AccessSettings, email: string): Promise<string> {
  const now = Math.floor(Date.now() / 1000);
  const cached = tokens.get(email);
  if (cached && cached.exp - now > RENEW_SECONDS) return cached.token;
  const exp = now + TOKEN_SECONDS;
  const sub = createHash("sha256").update(email).digest("hex").slice(0, 32);
  const claims = { type: "app", iss: settings.url, aud: [settings.audience], email, sub, iat: now, nbf: now, exp };
  const token = await signToken(claims, settings.signingKey);
  tokens.set(email, { token, exp });
  return token;
}

function signedInEmail(c: AccessContext): string | undefined {
  return emailInSession(c.env.SETTINGS, getCookie(c, cookieName(c.env.SETTINGS)));
}

function ownPage(path = ""): string {
  return /^\/(admin|_sandbox\/(guide|notices))($|[/?])\S*$/.test(path) ? path : "/admin";
}

/** Like Access, it sends the browser to another origin and keeps only the address. A form's fields are lost. */
function askForSignIn(c: AccessContext): Response {
  const { pathname, search } = new URL(c.req.url);
  const query = new URLSearchParams({ redirect_url: pathname + search });
  const { url, port } = c.env.SETTINGS;
  const otherName = new URL(url).hostname === LOOPBACK ? "localhost" : LOOPBACK;
  return c.redirect(`http://${otherName}:${port}${LOGIN_PATH}?${query}`);
}

function signIn(c: AccessContext, email: string, next?: string): Response {
  const settings = c.env.SETTINGS;
  const attributes = { httpOnly: true, sameSite: "Lax", path: "/", maxAge: COOKIE_SECONDS } as const;
  setCookie(c, cookieName(settings), sessionFor(settings, email), attributes);
  return c.redirect(ownPage(next));
}

const app = new Hono<AccessEnv>();

app.get("/cdn-cgi/access/certs", (c) => {
  const { kty, n, e, alg, kid } = c.env.SETTINGS.signingKey;
  return c.json({ keys: [{ kty, n, e, alg, kid, use: "sig" }] });
});

app.get(LOGIN_PATH, (c) => c.html(signedOutPage(c.env.SETTINGS.url + ownPage(c.req.query("redirect_url")))));

// The cookie and the Worker's Origin check both belong to one of this machine's two names.
app.on("GET", ["/admin/*", "/_sandbox/*"], async (c, next) => {
  const { hostname, pathname, search } = new URL(c.req.url);
  const { url } = c.env.SETTINGS;
  return hostname === new URL(url).hostname ? next() : c.redirect(url + pathname + search);
});

app.use("/_sandbox/*", async (c, next) => {
  c.header("Cache-Control", "no-store");
  c.header("X-Frame-Options", "DENY");
  c.header("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:");
  await next();
});

app.get(SIGN_IN_PATH, (c) => {
  const invited = emailInSession(c.env.SETTINGS, c.req.query("token"));
  if (invited) return signIn(c, invited, c.req.query("next"));
  const email = signedInEmail(c);
  return c.html(email ? switchPersonPage(email) : signedOutPage());
});

app.post(SIGN_IN_PATH, async (c) => {
  const current = signedInEmail(c);
  if (!current) return c.html(signedOutPage(), 403);
  const { email } = await c.req.parseBody();
  if (typeof email !== "string" || email.length > 254 || !/^[^\s@]+@[^\s@]+$/.test(email)) {
    return c.html(switchPersonPage(current, "Enter an e-mail address, such as approver@sample.example."), 400);
  }
  return signIn(c, email.toLowerCase());
});

app.on(["GET", "POST"], [GUIDE_PATH, NOTIFICATIONS_PATH], async (c, next) =>
  signedInEmail(c) ? next() : askForSignIn(c),
);

app.get(GUIDE_PATH, async (c) => {
  const guide = await c.env.GUIDE.fetch(c.req.url);
  return c.html(guidePage((await guide.json()) as Guide, c.req.query("paid")?.match(/^pi_\w{1,60}$/)?.[0]));
});

app.post(GUIDE_PATH, async (c) => {
  const payment = await c.env.MAKE_PAYMENT.fetch(c.req.url);
  return c.redirect(`${GUIDE_PATH}?paid=${await payment.text()}`, 303);
});

app.get(NOTIFICATIONS_PATH, async (c) => {
  const sent = await c.env.LIST_NOTIFICATIONS.fetch(c.req.url);
  return c.html(notificationsPage((await sent.json()) as SentNotification[]));
});

app.all("/admin/*", async (c) => {
  const email = signedInEmail(c);
  if (!email) return askForSignIn(c);
  const request = new Request(c.req.raw);
  request.headers.set("Cf-Access-Jwt-Assertion", await tokenFor(c.env.SETTINGS, email));
  return c.env.WORKER.fetch(request);
});

app.notFound((c) => c.env.WORKER.fetch(c.req.raw));

/** Every call that the Worker makes. With the providers on this machine, all that it posts elsewhere is notifications. */
export const outbound = {
  fetch(request: Request, env: AccessEnv["Bindings"]): Promise<Response> {
    const isNotification = request.method === "POST" && !isLoopback(new URL(request.url));
    return isNotification ? env.RECEIVE_NOTIFICATION.fetch(request) : fetch(request);
  },
};

/** Stands in for the `send_email` binding. */
export const sendEmail = {
  async send(mail: Mail, env: AccessEnv["Bindings"]): Promise<{ messageId: string }> {
    await env.RECEIVE_EMAIL.fetch(new Request("http://sandbox/", { method: "POST", body: JSON.stringify(mail) }));
    return { messageId: crypto.randomUUID() };
  },
};

export default {
  fetch(request: Request, env: AccessEnv["Bindings"]): Response | Promise<Response> {
    return refuseForeignRequest(request, env.SETTINGS.port) ?? app.fetch(request, env);
  },
};
