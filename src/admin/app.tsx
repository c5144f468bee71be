/** The console. Every request needs a verified person, and every change must come from our own page. */

import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { signedInEmail } from "../auth/access.ts";
import { checkFormPost, formTokenFor } from "../auth/forms.ts";
import { REFUSAL_STATUS, Refused } from "../core/refusal.ts";
import { limitBody } from "../http.ts";
import { refusalFor } from "../operations/failures.ts";
import { attentionRoutes } from "./attention/routes.ts";
import { consentRoutes } from "./consent.tsx";
import { customerRoutes } from "./customer.tsx";
import { erasureRoutes } from "./erasure.tsx";
import { homeRoutes } from "./home.tsx";
import { inboxRoutes } from "./inbox/page.tsx";
import { listRoutes } from "./lists.tsx";
import { RECOVERY_PATH, recoveryRoutes } from "./recovery.tsx";
import { refundRoutes } from "./refund/routes.ts";
import { reportRoutes } from "./reports/overview.tsx";
import { type ConsoleDoor, render } from "./routing.tsx";
import { settingsRoutes } from "./settings/routes.ts";
import { STYLES } from "./styles/index.ts";
import { Empty } from "./ui/blocks.tsx";
import type { Typed } from "./visit.ts";

export const admin = new Hono<ConsoleDoor>();

admin.use(
  secureHeaders({
    xFrameOptions: "DENY",
    // Under "no-referrer" a browser would send "Origin: null" with our own forms.
    referrerPolicy: "same-origin",
    // OAuth clients open the consent page in a pop-up, and must hear back from it.
    crossOriginOpenerPolicy: false,
  }),
  async (context, next) => {
    await next();
    const allowed = `style-src 'self'; img-src data:; form-action 'self' ${context.var.leavesFor ?? ""}`.trim();
    context.res.headers.set(
      "Content-Security-Policy",
      `default-src 'none'; base-uri 'none'; frame-ancestors 'none'; ${allowed}`,
    );
  },
);

admin.get("/console.css", (context) =>
  context.body(STYLES, 200, { "Content-Type": "text/css", "Cache-Control": "private, max-age=600" }),
);

admin.use(limitBody(64), async (context, next) => {
  const { settings } = context.var.services;
  context.header("Cache-Control", "no-store");
  const email = await signedInEmail(settings, context.req.header("Cf-Access-Jwt-Assertion"));
  context.set("frame", { email, formToken: formTokenFor(settings, email) });
  if (context.req.method === "POST") {
    const { formToken, ...typed } = await context.req.parseBody({ all: true }).catch((): Typed => ({}));
    checkFormPost(settings, email, context.req.header("Origin"), formToken);
    context.set("typed", typed as Typed);
  }
  return next();
});

homeRoutes(admin);
recoveryRoutes(admin);
consentRoutes(admin);
inboxRoutes(admin);
attentionRoutes(admin);
refundRoutes(admin);
listRoutes(admin);
customerRoutes(admin);
erasureRoutes(admin);
reportRoutes(admin);
settingsRoutes(admin);

admin.all("*", () => {
  throw new Refused("not_found", "There is no such page.");
});

admin.onError((error, context) => {
  const refusal = refusalFor(context.var.services, error, "staff");
  const status = REFUSAL_STATUS[refusal.code];
  const detail =
    refusal.code === "internal_error"
      ? "Something went wrong. Load the page again to see where things stand."
      : refusal.detail;
  const body = (
    <Empty title={detail}>
      {refusal.code === "busy" ? (
        <a href={RECOVERY_PATH}>Owners can see more</a>
      ) : (
        <a href="/admin">Go to the console</a>
      )}
    </Empty>
  );
  const title = status === 404 ? "Not found" : "That did not work";
  return render(context, context.var.frame ?? { email: "", formToken: "" }, { title, body }, status);
});
