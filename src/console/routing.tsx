/** How a page or a form's action is declared: find the member, call, render. */

import type { Context, Hono } from "hono";
import { html } from "hono/html";
import type { Child } from "hono/jsx";
import { TrieRouter } from "hono/router/trie-router";
import type { HtmlEscapedString } from "hono/utils/html";
import type { PasskeyUse } from "../core/passkeys.ts";
import { REFUSAL_STATUS, Refused } from "../core/refusal.ts";
import { memberAt } from "../features/auth/access.ts";
import type { TransportEnv } from "../platform/http.ts";
import { refusalFor } from "../platform/operations/failures.ts";
import { CONFLICT, retryOnConflict } from "../platform/optimistic-retry.ts";
import { type Posted, signingPrompt } from "./auth/signing.tsx";
import type { Drawing } from "./form-reader.ts";
import { isStale, type StoredValues } from "./stale-form.ts";
import { Banner } from "./ui/blocks.tsx";
import { Layout, type Section } from "./ui/layout.tsx";
import { type Frame, FrameContext, type Typed, type Visit, workspacePath } from "./visit.ts";

export interface ConsoleEnv extends TransportEnv {
  Variables: TransportEnv["Variables"] & {
    frame: Frame;
    typed: Typed;
    drawing: Drawing;
    posted: Posted;
    /** If a passkey signed the form that was posted. */
    passkey: PasskeyUse | undefined;
  };
}
export type ConsoleApp = Hono<ConsoleEnv>;

const MAX_TRIES = 5;

export interface Screen {
  title: string;
  section?: Section;
  body: Child;
  /** What has just happened, in the page's own words. It takes the place of the message for `?done=`. */
  banner?: Child;
  /** Loads `url` after so many seconds. That takes no script, unless the page has a field to type into. */
  refresh?: { seconds: number; url: string };
}

export type Page = (visit: Visit) => Promise<Screen>;

const TEXT_FIELD = /<(textarea|input type="text")/;

/** By a link on another site, a typed URL or a sign-in: not by one of our own forms or links. */
export function isFromOutside(context: Context<ConsoleEnv>): boolean {
  return (context.req.header("Sec-Fetch-Site") ?? "same-origin") !== "same-origin";
}

async function drawIn(frame: Frame, part: Child): Promise<HtmlEscapedString> {
  return html`${<FrameContext.Provider value={frame}>{part}</FrameContext.Provider>}`;
}

export async function render(
  context: Context<ConsoleEnv>,
  frame: Frame,
  screen: Screen,
  status = 200,
): Promise<Response> {
  const drawing = { ...frame, withheld: [], findings: {}, isSettings: screen.section === "settings" };
  const draw = (part: Child) => drawIn(drawing, part);
  const body = await draw(screen.body);

  // A Refresh header would wipe what is being typed, so on a page with a text field the script does the reloading.
  const refresh = frame.rejected ? undefined : screen.refresh;
  const follow = refresh && { ...refresh, byHeader: !TEXT_FIELD.test(body) };
  if (follow?.byHeader) context.header("Refresh", `${follow.seconds}; url=${follow.url}`);

  const arrival = {
    done: context.req.query("done"),
    isFromOutside: isFromOutside(context),
    // A new page ignores presses for a moment. One that reloads every second must not, or even Pause could not be
    // pressed.
    isRefresh: follow !== undefined && !isFromOutside(context) && !context.req.header("Sec-Fetch-User"),
    answers: context.req.method === "POST" ? (frame.pageUrl ?? context.req.path) : undefined,
  };
  const { title, section, banner } = screen;
  const { services, posted } = context.var;
  const prompt = frame.rejected?.refusal.needsPasskey && (await signingPrompt(services, posted, frame.pageUrl));
  const document = await draw(<Layout {...{ title, section, banner, prompt, arrival, follow }}>{body}</Layout>);
  return context.html(html`<!doctype html>${document}`, status as 200);
}

/** A route names its workspace by :workspaceId, or by :refundId so that an approval link needs nothing else. */
export async function visitOf(
  context: Context<ConsoleEnv>,
  params: Record<string, string> = context.req.param(),
): Promise<Visit> {
  const { services, frame } = context.var;
  const place = params.workspaceId ? { workspaceId: params.workspaceId } : { refundId: params.refundId ?? "" };
  const actor = { ...(await memberAt(services, frame.email, place)), passkey: context.var.passkey };
  const base = workspacePath(actor.workspace.id);
  const visit = { ...frame, services, actor, base, params, query: context.req.query() };
  // From here on, a page that reports an error is drawn inside the workspace.
  context.set("frame", visit);
  return visit;
}

export function page(app: ConsoleApp, path: string, show: Page): void {
  app.get(path, async (context) => {
    const visit = await visitOf(context);
    return render(context, visit, await show(visit));
  });
}

/** By the URL of each action, the page that its form is on. */
const formPages = new TrieRouter<Page>();

/** Handles a GET of an action's URL, which Cloudflare Access makes after a sign-in, dropping the posted form. */
export async function showFormPage(context: Context<ConsoleEnv>): Promise<Response> {
  const [[found]] = formPages.match(context.req.method, context.req.path);
  if (!found) throw new Refused("not_found", "There is no such page.");
  const [formPage, params] = found;
  const visit = await visitOf(context, params as Record<string, string>);
  const screen = await formPage(visit);
  const banner = isFromOutside(context) && (
    <Banner tone="info">If you had to sign in again, what you pressed was not done. Check, and press it again.</Banner>
  );
  return render(context, visit, { ...screen, banner: banner || screen.banner });
}

/** "Busy" means that it lost a race and wrote nothing. `attempt` must read the member and the settings afresh. */
export function untilNotBusy<Result>(attempt: () => Promise<Result>): Promise<Result> {
  let lastRefusal: Refused | undefined;
  const giveUp = (): never => {
    throw lastRefusal;
  };
  return retryOnConflict<Result>({ maxTries: MAX_TRIES, giveUp }, async () => {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Refused && error.refusal.code === "busy")) throw error;
      lastRefusal = error;
      return CONFLICT;
    }
  });
}

/**
 * `act` gives the URL to go to next, or a screen that must be shown only once. If refused, `formPage` says why. With
 * `savesOver`, no change to the policy commits if one of those values is not the one that the form showed.
 */
export function action(
  app: ConsoleApp,
  path: string,
  formPage: Page,
  act: (visit: Visit, typed: Typed, context: Context<ConsoleEnv>) => Promise<string | Screen>,
  { savesOver }: { savesOver?: StoredValues } = {},
): void {
  formPages.add("GET", `/admin${path}`, formPage);
  app.post(path, async (context) => {
    const { inSetup, goesBack, ...typed } = context.var.typed;
    // A post without `shown` counts as having shown no values, so it cannot overwrite any.
    const { shown = {} } = context.var.drawing;
    const sent = { action: context.req.path, typed: context.var.typed, shown: savesOver && shown };
    let visit: Visit | undefined;
    try {
      return await untilNotBusy(async () => {
        // Someone who lost their membership between two tries is not shown the page.
        visit = undefined;
        visit = await visitOf(context);
        // The commit is guarded by this visit's policy version, so nothing can change between comparing and saving.
        const actor = { ...visit.actor, isOutOfDate: isStale(shown, typed, await savesOver?.(visit, typed)) };
        const next = await act({ ...visit, actor }, typed, context);
        if (typeof next !== "string") return await render(context, visit, next);
        if (inSetup) return context.redirect(`${visit.base}/setup${new URL(next, context.req.url).search}`, 303);
        return context.redirect((goesBack && visit.pageUrl) || next, 303);
      });
    } catch (error) {
      if (!visit) throw error;
      const refusal = refusalFor(visit.services, error, "staff");
      // What the form showed is gone, so there is nothing to compare it with.
      const rejected = { ...sent, refusal, ...(refusal.code === "not_found" && { shown: undefined }) };
      const again = { ...visit, rejected };
      return render(context, again, await formPage(again), REFUSAL_STATUS[refusal.code]);
    }
  });
}
