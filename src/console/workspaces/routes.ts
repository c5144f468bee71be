import { notificationRoutes } from "../notifications/channels.tsx";
import { auditRoutes } from "../reports/audit.tsx";
import type { ConsoleApp } from "../routing.tsx";
import { agentRoutes } from "./agents.tsx";
import { connectionRoutes } from "./connections.tsx";
import { limitRoutes } from "./limits.tsx";
import { memberRoutes } from "./members.tsx";
import { removalRoutes } from "./removal.tsx";
import { ruleRoutes } from "./rules.tsx";
import { setupRoutes } from "./setup.tsx";
import { workspaceRoutes } from "./workspace.tsx";

export function settingsRoutes(app: ConsoleApp): void {
  limitRoutes(app);
  ruleRoutes(app);
  agentRoutes(app);
  memberRoutes(app);
  connectionRoutes(app);
  notificationRoutes(app);
  workspaceRoutes(app);
  removalRoutes(app);
  auditRoutes(app);
  setupRoutes(app);
}
