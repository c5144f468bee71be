/** How a page or a form's action is declared: find the member, call, render. */
import type { Context, Hono } from "hono";
import { html } from "hono/html";
import type { Child } from "hono/jsx";
import { memberAt } from "../auth/access.ts";
import { REFUSAL_STATUS } from "../core/refusal.ts";
import type { Door } from "../http.ts";
import { refusalFor } from "../operations/failures.ts";
import { Layout, type Section } from "./ui/layout.tsx";
import { type Frame, FrameContext, type Typed, type Visit, workspacePath } from "./visit.ts";

export interface ConsoleDoor extends Door {
  Variables: Door["Variables"] & {
    frame: Frame;
    typed: Typed;
    /** A scheme, such as "https:", if this page's form ends in a redirect to another site. */
    leavesFor?: string;
  };
}
export type ConsoleApp = Hono<ConsoleDoor>;

const MAX_TRIES = 5;

export interface Screen {
  title: string;
  section?: Section;
  body: Child;
  /** Loads `url` after so many seconds, without any script. */
  refresh?: { seconds: number; url: string };
}

export type Page = (visit: Visit) => Promise<Screen>;

export function render(
  context: Context<ConsoleDoor>,
  frame: Frame,
  screen: Screen,
  status = 200,
): Response | Promise<Response> {
  if (screen.refresh && !frame.rejected)
    context.header("Refresh", `${screen.refresh.seconds}; url=${screen.refresh.url}`);
  const document = (
    <FrameContext.Provider value={frame}>
      <Layout title={screen.title} section={screen.section} done={context.req.query("done")}>
        {screen.body}
      </Layout>
    </FrameContext.Provider>
  );
  return context.html(html`<!doctype html>${document}`, status as 200);
}

/** A route names its workspace by :workspaceId, or by :refundId so that an approval link needs nothing else. */
export async function visitOf(context: Context<ConsoleDoor>): Promise<Visit> {
  const { services, frame } = context.var;
  const params: Record<string, string> = context.req.param();
  const place = params.workspaceId ? { workspaceId: params.workspaceId } : { refundId: params.refundId ?? "" };
  const actor = await memberAt(services, frame.email, place);
  return { ...frame, services, actor, base: workspacePath(actor.workspace.id), params, query: context.req.query() };
}

export function page(app: ConsoleApp, path: string, show: Page): void {
  app.get(path, async (context) => {
    const visit = await visitOf(context);
    return render(context, visit, await show(visit));
  });
}

/** `act` gives the address to go to next, or a screen that must be shown only once. If refused, `formPage` says why. */
export function action(
  app: ConsoleApp,
  path: string,
  formPage: Page,
  act: (visit: Visit, typed: Typed) => Promise<string | Screen>,
): void {
  app.post(path, async (context) => {
    const { inSetup, ...typed } = context.var.typed;
    for (let tries = 1; ; tries++) {
      const visit = await visitOf(context);
      try {
        const next = await act(visit, typed);
        if (typeof next !== "string") return await render(context, visit, next);
        return context.redirect(inSetup ? `${visit.base}/setup?done=saved` : next, 303);
      } catch (error) {
        const refusal = refusalFor(visit.services, error, "staff");
        // It lost a race and wrote nothing. The member and the settings are read again.
        if (refusal.code === "busy" && tries < MAX_TRIES) continue;
        const again = { ...visit, rejected: { action: context.req.path, typed: context.var.typed, refusal } };
        return render(context, again, await formPage(again), REFUSAL_STATUS[refusal.code]);
      }
    }
  });
}
