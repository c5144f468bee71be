import { pause, unpause } from "../../../features/review/operations/pause.ts";
import { action, type ConsoleApp, page } from "../../routing.tsx";
import { inboxPage } from "../inbox/page.tsx";
import { attentionPage } from "./list.tsx";
import { resumePage } from "./resume.tsx";

export function attentionRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/attention", attentionPage);
  page(app, "/w/:workspaceId/resume", resumePage);
  action(app, "/w/:workspaceId/pause", inboxPage, ({ services, actor, base }) =>
    pause(services, actor).then(() => base),
  );
  action(app, "/w/:workspaceId/unpause", resumePage, async ({ services, actor, base }, typed) => {
    // Always pass a choice: without one, the operation would resume without checking what the person saw.
    const choice = typed.choice || "send";
    await unpause(services, actor, { ...typed, choice });
    return `${base}/resume?choice=${choice}`;
  });
}
