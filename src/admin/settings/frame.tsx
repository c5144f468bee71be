/** What the settings pages share. */
import type { Child } from "hono/jsx";
import type { Operation } from "../../operations/operation.ts";
import { action, type ConsoleApp, type Page, type Screen } from "../routing.tsx";
import { Pills } from "../ui/blocks.tsx";
import type { Visit } from "../visit.ts";

const PAGES = {
  limits: "Limits",
  rules: "Rules",
  agents: "Agents",
  members: "People",
  connections: "Connections",
  notices: "Notices",
  audit: "Audit log",
  setup: "Set-up",
} as const;
type SettingsPage = keyof typeof PAGES;

export function settingsScreen(
  { base }: Visit,
  current: SettingsPage,
  content: Child,
  title: string = PAGES[current],
): Screen {
  const links = Object.entries(PAGES).map(([key, label]) => ({
    label,
    href: `${base}/${key}`,
    isCurrent: key === current,
  }));
  const body = (
    <>
      <Pills label="Settings" links={links} />
      {content}
    </>
  );
  return { title, section: "settings", body };
}

/** The usual form: its fields and the path's parameters are the operation's input, and it returns to the page at `back`. */
export function saves(
  app: ConsoleApp,
  path: string,
  back: string,
  formPage: Page,
  operation: Operation<unknown>,
  done = "saved",
): void {
  action(app, `/w/:workspaceId/${path}`, formPage, async ({ services, actor, base, params }, typed) => {
    const { workspaceId: _workspaceId, ...inPath } = params;
    await operation(services, actor, { ...typed, ...inPath });
    return `${base}/${back.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(params[name] ?? ""))}?done=${done}`;
  });
}

export function currenciesOf({ actor }: Visit): string[] {
  return [...new Set(actor.connections.flatMap(({ currencies }) => currencies))];
}
