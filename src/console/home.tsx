/** The pages outside any workspace. */
import type { Context } from "hono";
import type { Workspace } from "../core/policy/policy.ts";
import { REFUSAL_STATUS } from "../core/refusal.ts";
import { createWorkspace, getWorkspaceCopy, listWorkspaces } from "../features/workspaces/operations/workspaces.ts";
import { refusalFor } from "../platform/operations/failures.ts";
import { type ConsoleApp, type ConsoleEnv, render, untilNotBusy } from "./routing.tsx";
import { Card, Empty, Row, Rows } from "./ui/blocks.tsx";
import { Choices, Form, Input, Submit } from "./ui/forms.tsx";
import { ModeBadge } from "./ui/layout.tsx";
import { type Rejected, workspacePath } from "./visit.ts";
import { CopyForm } from "./workspaces/copy-form.tsx";
import { TimeZoneInput } from "./workspaces/workspace.tsx";

const PATH = "/admin/workspaces";

function NewWorkspace({ isFirst }: { isFirst: boolean }) {
  const hint = "A workspace has its own connections, agents, people and limits. Its mode cannot be changed later.";
  return (
    <Card title={isFirst ? "Start with a workspace" : "New workspace"} hint={hint}>
      <Form action={PATH}>
        <Input name="name" label="Name" required />
        <Choices
          name="mode"
          label="Mode"
          type="radio"
          values={["test"]}
          options={[
            ["test", "Test: takes only test keys, and moves no money"],
            ["live", "Live: moves real money"],
          ]}
        />
        <TimeZoneInput />
        <Submit kind="primary">Create workspace</Submit>
      </Form>
    </Card>
  );
}

function CopyLinks({ workspaces }: { workspaces: Workspace[] }) {
  if (workspaces.length === 0) return null;
  return (
    <Card title="Go live" hint="Start a live workspace with a test one's people, rules, limits and channels.">
      <div class="tools closing">
        {workspaces.map(({ id, name }) => (
          <a class="button" href={`${PATH}?copy=${id}`}>{`Copy ${name}`}</a>
        ))}
      </div>
    </Card>
  );
}

function stateOf({ archivedAt, deletedAt }: Workspace): "inUse" | "archived" | "deleted" {
  if (deletedAt !== null) return "deleted";
  return archivedAt === null ? "inUse" : "archived";
}

function WorkspaceList(props: { title?: string; hint?: string; workspaces: Workspace[]; page?: string }) {
  const { title, hint, workspaces, page = "" } = props;
  if (workspaces.length === 0) return null;
  return (
    <Card title={title} hint={hint}>
      <Rows>
        {workspaces.map(({ id, name, mode, timeZone }) => (
          <Row href={workspacePath(id) + page} title={name} aside={<ModeBadge mode={mode} />} detail={timeZone} />
        ))}
      </Rows>
    </Card>
  );
}

async function showWorkspaces(context: Context<ConsoleEnv>, rejected?: Rejected): Promise<Response> {
  const { services, frame } = context.var;
  const { workspaces, isOwner } = await listWorkspaces(services, frame.email);
  const { inUse = [], archived = [], deleted = [] } = Object.groupBy(workspaces, stateOf);
  const tests = isOwner ? inUse.filter(({ mode }) => mode === "test") : [];
  const source = tests.find(({ id }) => id === (rejected ? rejected.typed.copyOf : context.req.query("copy")));
  const body = source ? (
    <CopyForm action={PATH} copy={await getWorkspaceCopy(services, frame.email, source.id)} />
  ) : (
    <>
      <WorkspaceList workspaces={inUse} />
      <CopyLinks workspaces={tests} />
      {isOwner && <NewWorkspace isFirst={inUse.length === 0} />}
      <WorkspaceList title="Archived" workspaces={archived} />
      <WorkspaceList title="Deleted" hint="Only their audit logs are kept." workspaces={deleted} page="/audit" />
      {!isOwner && workspaces.length === 0 && (
        <Empty title="You are not a member of any workspace.">Ask an owner to add {frame.email}.</Empty>
      )}
    </>
  );
  return render(
    context,
    { ...frame, rejected },
    { title: "Workspaces", body },
    rejected ? REFUSAL_STATUS[rejected.refusal.code] : 200,
  );
}

export function homeRoutes(app: ConsoleApp): void {
  app.get("/", async (context) => {
    const { workspaces } = await listWorkspaces(context.var.services, context.var.frame.email);
    const [only, ...others] = workspaces.filter((workspace) => stateOf(workspace) === "inUse");
    return context.redirect(only && others.length === 0 ? workspacePath(only.id) : PATH);
  });
  app.get("/workspaces", (context) => showWorkspaces(context));
  app.post("/workspaces", async (context) => {
    const { services, frame, typed, drawing, passkey } = context.var;
    try {
      const { id } = await untilNotBusy(() =>
        createWorkspace(services, frame.email, { ...typed, once: drawing.once }, passkey),
      );
      return context.redirect(`${workspacePath(id)}/setup`, 303);
    } catch (error) {
      return showWorkspaces(context, { action: PATH, typed, refusal: refusalFor(services, error, "staff") });
    }
  });
}
