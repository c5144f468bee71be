/** The console. Every request needs a verified person, and every change must come from our own page. */

import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { REFUSAL_STATUS, Refused } from "../core/refusal.ts";
import { signedInEmail } from "../features/auth/access.ts";
import { checkFormPost, consoleAddress, formTokenFor } from "../features/auth/forms.ts";
import { verifySignature } from "../features/auth/webauthn.ts";
import { limitBody } from "../platform/http.ts";
import { refusalFor } from "../platform/operations/failures.ts";
import { consentRoutes } from "./auth/consent.tsx";
import { passkeyRoutes } from "./auth/passkeys.tsx";
import { splitPost } from "./auth/signing.tsx";
import { drawingOf } from "./form-reader.ts";
import { homeRoutes } from "./home.tsx";
import { customerRoutes } from "./payments/customer.tsx";
import { listRoutes } from "./payments/routes.tsx";
import { erasureRoutes } from "./privacy/erasure.tsx";
import { refundRoutes } from "./refunds/routes.ts";
import { reportRoutes } from "./reports/overview.tsx";
import { attentionRoutes } from "./review/attention/routes.ts";
import { inboxRoutes } from "./review/inbox/page.tsx";
import { RECOVERY_PATH, recoveryRoutes } from "./review/recovery.tsx";
import { type ConsoleEnv, render, showFormPage } from "./routing.tsx";
import SCRIPT from "./script/console.browser.js";
import { STYLES } from "./styles/index.ts";
import { Empty } from "./ui/blocks.tsx";
import { inWords } from "./ui/refusal-words.ts";
import { WhomToAsk } from "./ui/who-may.tsx";
import type { Typed } from "./visit.ts";
import { settingsRoutes } from "./workspaces/routes.ts";

export const admin = new Hono<ConsoleEnv>();

admin.use(
  secureHeaders({
    xFrameOptions: "DENY",
    // Under "no-referrer" a browser would send "Origin: null" with our own forms.
    referrerPolicy: "same-origin",
    // OAuth clients open the consent page in a pop-up, and must hear back from it.
    crossOriginOpenerPolicy: false,
    // No form-action: browsers apply it to every redirect, and a form sent after the session has expired goes on to
    // Access and then to whichever identity provider the team uses.
    contentSecurityPolicy: {
      defaultSrc: ["'none'"],
      baseUri: ["'none'"],
      frameAncestors: ["'none'"],
      styleSrc: ["'self'"],
      scriptSrc: ["'self'"],
      imgSrc: ["data:"],
    },
  }),
);

const asset = (type: string) => ({ "Content-Type": `${type}; charset=utf-8`, "Cache-Control": "private, max-age=600" });
admin.get("/console.css", (context) => context.body(STYLES, 200, asset("text/css")));
admin.get("/console.js", (context) => context.body(SCRIPT, 200, asset("text/javascript")));

admin.use(limitBody(64), async (context, next) => {
  const { settings } = context.var.services;
  context.header("Cache-Control", "no-store");
  const email = await signedInEmail(settings, context.req.header("Cf-Access-Jwt-Assertion"));
  const frame = { email, formToken: formTokenFor(settings, email) };
  context.set("frame", frame);
  if (context.req.method === "POST") {
    const body = await context.req.parseBody({ all: true }).catch((): Typed => ({}));
    if (
      Object.values(body)
        .flat()
        .some((value) => typeof value !== "string")
    )
      throw new Refused("invalid_request", "The console takes no files.");
    const posted = splitPost(email, context.req.url, body as Typed);
    const { formToken, pageUrl, once, shown, ...typed } = posted.form.fields;
    context.set("frame", { ...frame, pageUrl: consoleAddress(settings, pageUrl) });
    checkFormPost(settings, email, context.req.header("Origin"), formToken);
    context.set("posted", posted);
    context.set(
      "passkey",
      posted.signature && (await verifySignature(context.var.services, posted.form, posted.signature)),
    );
    context.set("typed", typed);
    context.set("drawing", drawingOf(once, shown));
  } else {
    const { pathname, search } = new URL(context.req.url);
    context.set("frame", { ...frame, pageUrl: consoleAddress(settings, pathname + search) });
  }
  return next();
});

homeRoutes(admin);
recoveryRoutes(admin);
consentRoutes(admin);
passkeyRoutes(admin);
inboxRoutes(admin);
attentionRoutes(admin);
refundRoutes(admin);
listRoutes(admin);
customerRoutes(admin);
erasureRoutes(admin);
reportRoutes(admin);
settingsRoutes(admin);

admin.all("*", showFormPage);

admin.onError((error, context) => {
  const refusal = refusalFor(context.var.services, error, "staff");
  const status = REFUSAL_STATUS[refusal.code];
  const frame = context.var.frame ?? { email: "", formToken: "" };
  const formPage = context.req.method === "POST" && frame.pageUrl;
  const body = (
    <Empty title={inWords(refusal)}>
      {refusal.code === "forbidden" && frame.actor && [<WhomToAsk />, <br />]}
      {refusal.code === "busy" ? (
        <a href={RECOVERY_PATH}>Owners can see more</a>
      ) : (
        <a href={formPage || "/admin"}>{formPage ? "Back to the page" : "Go to the console"}</a>
      )}
    </Empty>
  );
  const title = status === 404 ? "Not found" : "That did not work";
  return render(context, frame, { title, body }, status);
});
