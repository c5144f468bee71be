import { listMemberships } from "../ledger/actors.ts";
import { type ConsoleApp, render } from "./routing.tsx";
import { Empty } from "./ui/blocks.tsx";
import { workspacePath } from "./visit.ts";

export function homeRoutes(app: ConsoleApp): void {
  app.get("/", async (context) => {
    const { services, frame } = context.var;
    const isOwner = services.settings.ownerEmails.includes(frame.email);
    const own = (await services.ledger.run(listMemberships(frame.email))).find(({ role }) => isOwner || role);
    if (own) return context.redirect(workspacePath(own.workspace.id));
    return render(context, frame, {
      title: "Workspaces",
      body: <Empty title="You are not a member of any workspace." />,
    });
  });
}
