/** What the settings pages share. */
import type { Context } from "hono";
import type { Child } from "hono/jsx";
import type * as z from "zod";
import type { Consequences } from "../../features/workspaces/operations/consequences.ts";
import { connectionsInScope, ensurePermitted, type Operation } from "../../platform/operations/operation.ts";
import { FormReader } from "../form-reader.ts";
import { action, type ConsoleApp, type ConsoleEnv, type Page, type Screen } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { Empty, Pills } from "../ui/blocks.tsx";
import { doneMessage } from "../ui/done-messages.ts";
import type { Typed, Visit } from "../visit.ts";
import { confirmationOf, confirmationScreen } from "./confirmation.tsx";

const PAGES = {
  limits: "Limits",
  rules: "Rules",
  agents: "Agents",
  members: "People",
  connections: "Connections",
  notices: "Notifications",
  workspace: "Workspace",
  audit: "Audit log",
  setup: "Set-up",
} as const;
type SettingsPage = keyof typeof PAGES;

/** All that a deleted workspace has left to show. */
const PAGES_AFTER_DELETION: string[] = ["workspace", "audit"] satisfies SettingsPage[];

export function settingsScreen(
  { base, actor }: Visit,
  current: SettingsPage,
  content: Child,
  title: string = PAGES[current],
): Screen {
  const exists = (key: string): boolean => actor.workspace.deletedAt === null || PAGES_AFTER_DELETION.includes(key);
  const links = Object.entries(PAGES)
    .filter(([key]) => exists(key))
    .map(([key, label]) => ({
      label,
      href: `${base}/${key}`,
      isCurrent: key === current,
    }));
  const body = (
    <>
      <Pills label="Settings" links={links} />
      {exists(current) ? (
        content
      ) : (
        <Empty title="A deleted workspace has no settings.">
          <a href={`${base}/audit`}>Read its audit log</a>, or <a href="/admin/workspaces">go to your workspaces</a>.
        </Empty>
      )}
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

/** Without `read`, the form's fields are the operation's input as they are. An operation that takes `once` is given it. */
export async function submit<Result, Input extends z.ZodObject>(
  context: Context<ConsoleEnv>,
  visit: Visit,
  typed: Typed,
  operation: Operation<Result, Input>,
  read?: Read<Input>,
): Promise<Result> {
  ensurePermitted(visit.actor, operation.allow);
  const { workspaceId: _workspaceId, ...inPath } = visit.params;
  const sent = { ...typed, ...inPath };
  const input = read ? await read(new FormReader(sent), visit) : sent;
  const { once } = context.var.drawing;
  return operation(visit.services, visit.actor, "once" in operation.input.shape ? { ...input, once } : input);
}

interface Safeguards<Input extends z.ZodObject> {
  /** Every form that edits stored values gives this, so that it saves only over what it showed. */
  savesOver?: StoredValues;
  /** If it finds that the change would do something for good, the person is shown that and asked first. */
  preview?: Operation<Consequences | null, Input>;
}

/** The usual form, which returns to the page at `back`. */
export function saves<Input extends z.ZodObject>(
  app: ConsoleApp,
  path: string,
  back: string,
  formPage: Page,
  operation: Operation<unknown, Input>,
  readOrDone?: NoInfer<Read<Input>> | string,
  { savesOver, preview }: Safeguards<NoInfer<Input>> = {},
): void {
  const read = typeof readOrDone === "string" ? undefined : readOrDone;
  const save: Parameters<typeof action>[3] = async (visit, { confirmed, ...typed }, context) => {
    const { base, params } = visit;
    const withParams = (pattern: string): string =>
      pattern.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(params[name] ?? ""));
    const backPath = `${base}/${withParams(back)}`;
    // A form that is out of date is about to be refused, so there is nothing to ask.
    const consequences = preview && !visit.actor.isOutOfDate && (await submit(context, visit, typed, preview, read));
    if (consequences && confirmed !== confirmationOf(consequences)) {
      const form = { action: context.req.path, back: backPath, typed, drawing: context.var.drawing };
      return confirmationScreen(visit, consequences, form);
    }
    await submit(context, visit, typed, operation, read);
    const usualDone = doneMessage(withParams(path)) ? withParams(path) : "saved";
    return `${backPath}?done=${typeof readOrDone === "string" ? readOrDone : usualDone}`;
  };
  action(app, `/w/:workspaceId/${path}`, formPage, save, { savesOver });
}

export function currenciesOf({ actor }: Visit): string[] {
  return [...new Set(actor.connections.flatMap(({ currencies }) => currencies))];
}

/** Those of archived connections too. */
export function currenciesInHistory({ actor }: Visit): string[] {
  return [...new Set(connectionsInScope(actor).flatMap(({ currencies }) => currencies))];
}
