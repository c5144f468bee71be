import { type Child, useContext } from "hono/jsx";
import { SYSTEM_ACTOR } from "../../core/actors.ts";
import type { Mode } from "../../core/policy/policy.ts";
import { FrameContext, useVisit } from "../visit.ts";
import { Banner, ForRole } from "./blocks.tsx";
import { doneMessage } from "./done-messages.ts";
import { Button } from "./forms.tsx";
import { inWords } from "./refusal-words.ts";
import { WhoMay, WhomToAsk } from "./who-may.tsx";

const SECTIONS = {
  inbox: { label: "Inbox", path: "" },
  refunds: { label: "Refunds", path: "/refunds" },
  payments: { label: "Payments", path: "/payments" },
  overview: { label: "Overview", path: "/overview" },
  settings: { label: "Settings", path: "/limits" },
} as const;
export type Section = keyof typeof SECTIONS;

export function ModeBadge({ mode }: { mode: Mode }) {
  return <span class={`mode ${mode}`}>{mode === "live" ? "Live: real money" : "Test mode"}</span>;
}

function PauseBanners() {
  const { actor, base, services, pageUrl } = useVisit();
  const { pausedBy } = actor.workspace;
  return (
    <>
      {services.settings.sendsPaused && (
        <Banner tone="warn">SENDS_PAUSED is set, so no workspace sends anything.</Banner>
      )}
      {pausedBy !== null && (
        <Banner tone="warn">
          <span>
            {pausedBy === SYSTEM_ACTOR
              ? "Sending is paused, because some work was set aside after a restore. An owner must look at it and resume."
              : `${pausedBy} paused sending. Approved refunds wait until an admin resumes it.`}
          </span>
          {pageUrl !== `${base}/resume` && (
            <ForRole least="admin" label="Resume">
              <a class="button" href={`${base}/resume`}>
                Resume
              </a>
            </ForRole>
          )}
        </Banner>
      )}
    </>
  );
}

function ArchiveBanner() {
  const { actor, base, pageUrl } = useVisit();
  const { archivedAt, deletedAt } = actor.workspace;
  if (deletedAt !== null) return <Banner tone="warn">This workspace has been deleted.</Banner>;
  if (archivedAt === null) return null;
  const href = `${base}/workspace/remove`;
  return (
    <Banner tone="warn">
      <span>This workspace is archived. It takes no new request or payment, and its keys do not work.</span>
      {pageUrl !== href && actor.role === "owner" && (
        <a class="button" href={href}>
          Restore
        </a>
      )}
    </Banner>
  );
}

function WorkspaceBar({ section }: { section?: Section }) {
  const { actor, base } = useVisit();
  const { name, mode, pausedBy, archivedAt } = actor.workspace;
  return (
    <>
      <div class="bar">
        <a class="workspace" href="/admin/workspaces">
          {name}
        </a>
        <ModeBadge mode={mode} />
        {pausedBy === null && archivedAt === null && (
          <Button action={`${base}/pause`} least="approver" goesBack>
            Pause
          </Button>
        )}
      </div>
      <nav class="tabs" aria-label="Main">
        {Object.entries(SECTIONS).map(([key, { label, path }]) => (
          <a href={base + path} aria-current={key === section ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
    </>
  );
}

/** How the browser came to this page. */
interface Arrival {
  done?: string;
  isFromOutside: boolean;
  /** The page loaded itself again, to follow something that is under way. */
  isRefresh: boolean;
  /** In answer to a form: the URL of the form's page. */
  answers?: string;
}

interface LayoutProps {
  title: string;
  section?: Section;
  banner?: Child;
  /** Asks for a passkey, in place of the refusal. */
  prompt?: Child;
  arrival: Arrival;
  follow?: { seconds: number; url: string; byHeader: boolean };
  children: Child;
}

function Outcome({ banner, arrival }: Pick<LayoutProps, "banner" | "arrival">) {
  const { actor, rejected, findings } = useContext(FrameContext);
  if (rejected)
    return (
      <Banner tone="bad">
        {inWords(rejected.refusal, findings?.label)} {actor && rejected.refusal.code === "forbidden" && <WhomToAsk />}
      </Banner>
    );
  if (banner) return <>{banner}</>;
  // Only on the way from our own form, so that a link can claim nothing.
  const message = !arrival.isFromOutside && doneMessage(arrival.done);
  return message ? <Banner tone="good">{message}</Banner> : null;
}

export function Layout({ title, section, banner, prompt, arrival, follow, children }: LayoutProps) {
  const { email, actor } = useContext(FrameContext);
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${actor ? `[${actor.workspace.mode}] ` : ""}${title} · Refundgate`}</title>
        <link rel="icon" href="data:," />
        <link rel="stylesheet" href="/admin/console.css" />
        <script type="module" src="/admin/console.js" />
      </head>
      <body
        class={arrival.isRefresh ? undefined : "just-arrived"}
        data-person={email}
        data-from-outside={arrival.isFromOutside ? "1" : undefined}
        data-answers={arrival.answers}
        data-follow-url={follow?.url}
        data-follow-seconds={follow?.byHeader ? undefined : follow?.seconds}
      >
        <header class={actor?.workspace.mode}>
          {actor ? (
            <WorkspaceBar section={section} />
          ) : (
            <div class="bar">
              <a class="workspace" href="/admin">
                Refundgate
              </a>
            </div>
          )}
        </header>
        <main>
          {actor && <ArchiveBanner />}
          {actor && <PauseBanners />}
          <div class="outcome">{prompt || <Outcome banner={banner} arrival={arrival} />}</div>
          <h1>{title}</h1>
          {follow && !follow.byHeader && (
            <noscript>
              <p>
                <a href={follow.url}>See where this stands now</a>
              </p>
            </noscript>
          )}
          {children}
          <WhoMay />
        </main>
        <footer>
          Refundgate{email && ` · ${email}`}
          {actor && ` · ${actor.role} · times in ${actor.workspace.timeZone}`}
          {email && [" · ", <a href="/admin/passkeys">Passkeys</a>]}
        </footer>
      </body>
    </html>
  );
}
