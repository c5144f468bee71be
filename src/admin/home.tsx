/** The pages outside any workspace. */
import type { Context } from "hono";
import { REFUSAL_STATUS } from "../core/refusal.ts";
import { refusalFor } from "../operations/failures.ts";
import { createWorkspace, listWorkspaces } from "../operations/settings/workspaces.ts";
import { type ConsoleApp, type ConsoleDoor, render } from "./routing.tsx";
import { Card, Empty, Row, Rows } from "./ui/blocks.tsx";
import { Choices, Form, Input, Submit } from "./ui/forms.tsx";
import { ModeBadge } from "./ui/layout.tsx";
import { type Rejected, workspacePath } from "./visit.ts";

const PATH = "/admin/workspaces";

function NewWorkspace({ isFirst }: { isFirst: boolean }) {
  const hint =
    "A workspace has its own connections, agents, people and limits. Its mode and time zone cannot be changed later.";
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
        <Input
          name="timeZone"
          label="Time zone"
          hint="Limits reset at its midnight."
          placeholder="America/New_York"
          list="zones"
          required
        />
        <datalist id="zones">
          {["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => (
            <option value={zone} />
          ))}
        </datalist>
        <Submit kind="primary">Create workspace</Submit>
      </Form>
    </Card>
  );
}

async function showWorkspaces(context: Context<ConsoleDoor>, rejected?: Rejected): Promise<Response> {
  const { services, frame } = context.var;
  const { workspaces, isOwner } = await listWorkspaces(services, frame.email);
  const body = (
    <>
      {workspaces.length > 0 && (
        <Card>
          <Rows>
            {workspaces.map(({ id, name, mode, timeZone }) => (
              <Row href={workspacePath(id)} title={name} aside={<ModeBadge mode={mode} />} detail={timeZone} />
            ))}
          </Rows>
        </Card>
      )}
      {isOwner && <NewWorkspace isFirst={workspaces.length === 0} />}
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
    const [only, ...others] = (await listWorkspaces(context.var.services, context.var.frame.email)).workspaces;
    return context.redirect(only && others.length === 0 ? workspacePath(only.id) : PATH);
  });
  app.get("/workspaces", (context) => showWorkspaces(context));
  app.post("/workspaces", async (context) => {
    const { services, frame, typed } = context.var;
    try {
      return context.redirect(`${workspacePath((await createWorkspace(services, frame.email, typed)).id)}/setup`, 303);
    } catch (error) {
      return showWorkspaces(context, { action: PATH, typed, refusal: refusalFor(services, error, "staff") });
    }
  });
}
