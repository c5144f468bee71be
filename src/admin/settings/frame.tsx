/** What the settings pages share. */
import type { Child } from "hono/jsx";
import type { z } from "zod";
import { ensurePermitted, type Operation } from "../../operations/operation.ts";
import { FormReader } from "../form-reader.ts";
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
  workspace: "Workspace",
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

/** Turns a form, with the path's parameters, into an operation's input. */
export type Read<Input extends z.ZodObject> = (
  form: FormReader,
  visit: Visit,
) => InputOf<Input> | Promise<InputOf<Input>>;
type InputOf<Input extends z.ZodObject> = Partial<Record<keyof z.output<Input>, unknown>>;

/**
 * The usual form. It saves only over what it showed, and returns to the page at `back`.
 * Without `read`, its fields are the operation's input as they are. An operation that takes `once` is given it.
 */
export function saves<Input extends z.ZodObject>(
  app: ConsoleApp,
  path: string,
  back: string,
  formPage: Page,
  operation: Operation<unknown, Input>,
  readOrDone: NoInfer<Read<Input>> | string = "saved",
): void {
  const done = typeof readOrDone === "string" ? readOrDone : "saved";
  const save: Parameters<typeof action>[3] = async (visit, typed, context) => {
    const { services, actor, base, params } = visit;
    const { workspaceId: _workspaceId, ...inPath } = params;
    ensurePermitted(actor, operation.allow);
    const sent = { ...typed, ...inPath };
    const input = typeof readOrDone === "string" ? sent : await readOrDone(new FormReader(sent), visit);
    const { once } = context.var.drawing;
    await operation(services, actor, "once" in operation.input.shape ? { ...input, once } : input);
    return `${base}/${back.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(params[name] ?? ""))}?done=${done}`;
  };
  action(app, `/w/:workspaceId/${path}`, formPage, save, { savesOver: true });
}

export function currenciesOf({ actor }: Visit): string[] {
  return [...new Set(actor.connections.flatMap(({ currencies }) => currencies))];
}
