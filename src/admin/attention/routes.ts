import { pause, unpause } from "../../operations/pause.ts";
import { inboxPage } from "../inbox/page.tsx";
import { action, type ConsoleApp } from "../routing.tsx";

export function attentionRoutes(app: ConsoleApp): void {
  for (const [verb, operation] of Object.entries({ pause, unpause })) {
    action(app, `/w/:workspaceId/${verb}`, inboxPage, ({ services, actor, base }) =>
      operation(services, actor).then(() => base),
    );
  }
}
