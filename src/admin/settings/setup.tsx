/** From an empty workspace to a connected agent. Each step is judged by what exists, not by what was clicked. */
import type { Child } from "hono/jsx";
import { hasRole } from "../../core/policy.ts";
import { getSetup, type Setup } from "../../operations/settings/workspaces.ts";
import { PROVIDERS } from "../../providers/registry.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Badge, Banner, ForRole } from "../ui/blocks.tsx";
import { InSetup } from "../ui/forms.tsx";
import type { Visit } from "../visit.ts";
import { AgentForm } from "./agents.tsx";
import { NewConnectionForms, WebhookFacts } from "./connection-forms.tsx";
import { settingsScreen } from "./frame.tsx";
import { LimitForm } from "./limits.tsx";
import { MemberForm } from "./members.tsx";

interface Step {
  title: string;
  isDone: boolean;
  /** What the check found, or what to do. */
  finding: string;
  form: Child;
}

function stepsOf({ actor }: Visit, { agents, credentials, members, limits }: Setup): Step[] {
  const { connections } = actor;
  const hooked = connections.filter(({ provider }) => PROVIDERS[provider].webhooks);
  const approvers = members.filter(({ role }) => hasRole(role, "approver"));
  const agentIds = agents.filter(({ kind }) => kind === "agent").map(({ id }) => id);
  const hasCalled = credentials.some(({ agentId, lastUsedAt }) => agentIds.includes(agentId) && lastUsedAt !== null);
  return [
    {
      title: "Connect a provider",
      isDone: connections.some(({ problem }) => problem === null),
      finding: "Saving checks the key against the mode and the account.",
      form: <NewConnectionForms />,
    },
    {
      title: "Add the webhook",
      isDone: connections.length > 0 && hooked.every(({ lastWebhookAt }) => lastWebhookAt !== null),
      finding:
        "Add this endpoint at the provider. The step is done when a signed event arrives, and you can go on meanwhile.",
      form: hooked.map((connection) => <WebhookFacts connection={connection} />),
    },
    {
      title: "Set a limit",
      isDone: limits.length > 0,
      finding: "It binds even if a reviewer approves everything.",
      form: <LimitForm agents={agents} />,
    },
    {
      title: "Add approvers",
      isDone: approvers.length > 1,
      finding: `${approvers.length === 1 ? "Only one person" : `${approvers.length} people`} can approve. That is enough unless a rule needs two.`,
      form: <MemberForm />,
    },
    {
      title: "Connect your first agent",
      isDone: hasCalled,
      finding:
        agentIds.length > 0
          ? "The step is done when an agent makes its first call."
          : "It gets a key, which is shown once.",
      form: <AgentForm />,
    },
  ];
}

const setupPage: Page = async (visit) => {
  const steps = stepsOf(visit, await getSetup(visit.services, visit.actor));
  const hasConnection = visit.actor.connections.length > 0;
  return settingsScreen(
    visit,
    "setup",
    <InSetup.Provider value={true}>
      {steps.every(({ isDone }) => isDone) && <Banner tone="good">This workspace is ready.</Banner>}
      {steps.map(({ title, isDone, finding, form }, index) => (
        <details class="card step" open={!isDone && (hasConnection || index === 0)}>
          <summary>
            {`${index + 1}. ${title}`} {isDone ? <Badge tone="good">Done</Badge> : <Badge tone="plain">To do</Badge>}
          </summary>
          <p class="hint">{finding}</p>
          <ForRole least="owner">{form}</ForRole>
        </details>
      ))}
    </InSetup.Provider>,
  );
};

export function setupRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/setup", setupPage);
}
