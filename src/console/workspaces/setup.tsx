/** From an empty workspace to one that can refund. Each step is judged by what exists, not by what was clicked. */
import type { Child } from "hono/jsx";
import { hasRole } from "../../core/policy/policy.ts";
import type { Gap, Need } from "../../core/policy/readiness.ts";
import { getListeners, type Listeners } from "../../features/notifications/operations/email.ts";
import { webhookState } from "../../features/payments/health.ts";
import { getReadiness, type Readiness } from "../../features/workspaces/operations/readiness.ts";
import { providerKind } from "../../providers/registry.ts";
import { PASSKEYS_PATH } from "../auth/signing.tsx";
import { listenerWords, wouldNobodyHear } from "../notifications/email.tsx";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Badge, Banner, Card, Empty, ForRole, type Tone } from "../ui/blocks.tsx";
import { InSetup } from "../ui/forms.tsx";
import { useVisit, type Visit } from "../visit.ts";
import { AgentForm } from "./agents.tsx";
import { NewConnectionForms } from "./connection-forms.tsx";
import { settingsScreen } from "./frame.tsx";
import { LimitForm } from "./limits.tsx";
import { MemberForm } from "./members.tsx";
import { WebhookFacts } from "./webhook-facts.tsx";

const STATE_LOOKS = {
  done: ["good", "Done"],
  needed: ["warn", "To do"],
  running: ["info", "Running"],
  optional: ["plain", "Optional"],
  refused: ["bad", "Events arrive and are refused"],
} satisfies Record<string, [Tone, string]>;

const MENDED_AT: Record<Need, [path: string, label: string]> = {
  connection: ["connections", "Open Connections"],
  payments: ["agents", "Open Agents"],
  history: ["connections", "Open Connections"],
  agent: ["agents", "Open Agents"],
  limits: ["limits", "Open Limits"],
  rules: ["rules", "Open Rules"],
  approvers: ["members", "Open People"],
  passkeys: ["members", "See who has one"],
  sending: ["resume", "Open the pause"],
};

/** With many agents and connections, any one of these is enough to mend. */
const GAPS_SHOWN_PER_NEED = 3;

interface Step {
  title: string;
  state: keyof typeof STATE_LOOKS;
  /** What the check found, or what to do. */
  finding: string;
  facts?: Child;
  form?: Child;
}

function webhookStep({ actor }: Visit): Step[] {
  const hooked = actor.connections.filter(({ provider }) => providerKind(provider).webhooks);
  if (hooked.length === 0 && actor.connections.length > 0) return [];
  const states = hooked.map(webhookState);
  const unlessRefused = hooked.length === 0 || states.includes("unproven") ? "optional" : "done";
  return [
    {
      title: "Add the webhook",
      state: states.includes("refused") ? "refused" : unlessRefused,
      finding:
        "Add this endpoint at the provider, so that news arrives sooner. The step is done when a signed event arrives.",
      facts: hooked.map((connection) => (
        <>
          {hooked.length > 1 && <h2>{connection.name}</h2>}
          <WebhookFacts connection={connection} />
        </>
      )),
    },
  ];
}

/** It comes first, because every other step is a change that needs one. */
function passkeyStep({ email }: Visit, { members, passkeyHolders, gaps }: Readiness): Step[] {
  if (passkeyHolders === null) return [];
  const approvers = members.filter(({ role }) => hasRole(role, "approver"));
  const lacking = approvers.filter((member) => !passkeyHolders.includes(member.email));
  const isNeeded = gaps.some(({ need }) => need === "passkeys") || lacking.some((member) => member.email === email);
  const unlessNeeded = lacking.length > 0 ? "optional" : "done";
  return [
    {
      title: "Add passkeys",
      state: isNeeded || lacking.length === approvers.length ? "needed" : unlessNeeded,
      finding: `Approving and changing settings take a passkey here. Approvers with a confirmed one: ${approvers.length - lacking.length} of ${approvers.length}.`,
      facts: (
        <a class="button" href={PASSKEYS_PATH}>
          Open your passkeys
        </a>
      ),
    },
  ];
}

function historyStep({ base }: Visit, { histories, gaps }: Readiness): Step[] {
  if (histories.length === 0) return [];
  const unfinished = histories.filter(({ history }) => history !== "finished");
  const unlessRunning = gaps.some(({ need }) => need === "history") ? "needed" : "optional";
  const ifUnfinished = unfinished.every(({ history }) => history === "running") ? "running" : unlessRunning;
  return [
    {
      title: "Import history",
      state: unfinished.length === 0 ? "done" : ifUnfinished,
      finding: "Agents find a payment by name or order only once it has been imported. New ones sync by themselves.",
      facts: unfinished.length > 0 && (
        <div class="tools closing">
          {unfinished.map(({ id, name }) => (
            <a class="button" href={`${base}/connections/${id}`}>{`Open ${name}`}</a>
          ))}
        </div>
      ),
    },
  ];
}

/** Each is named, so that one agent's call is never taken for another's. */
function callWords({ agents, credentials }: Readiness): string {
  const askers = agents.filter(({ kind }) => kind === "agent");
  if (askers.length === 0) return "It gets a key, which is shown once.";
  const hasCalled = (id: string): boolean =>
    credentials.some(({ agentId, lastUsedAt }) => agentId === id && lastUsedAt !== null);
  return askers
    .map(({ id, name }) => `${name} has ${hasCalled(id) ? "made a call" : "not made a call yet"}.`)
    .join(" ");
}

function notificationStep({ base }: Visit, listeners: Listeners): Step {
  return {
    title: "Choose a channel for notifications",
    state: wouldNobodyHear(listeners) ? "needed" : "done",
    finding: listenerWords(listeners),
    facts: (
      <a class="button" href={`${base}/notices`}>
        Open Notifications
      </a>
    ),
  };
}

function stepsOf(visit: Visit, readiness: Readiness): Step[] {
  const { agents, members, limits, gaps } = readiness;
  const { connections } = visit.actor;
  const stateOf = (need: Need, otherwise: Step["state"]): Step["state"] =>
    gaps.some((gap) => gap.need === need) ? "needed" : otherwise;
  const approvers = members.filter(({ role }) => hasRole(role, "approver"));
  const agentIds = agents.filter(({ kind }) => kind === "agent").map(({ id }) => id);
  const recording: Step = {
    title: "Record payments",
    state: stateOf("payments", connections.some(({ scope }) => scope === "account") ? "optional" : "done"),
    finding:
      "On a connection for recorded payments, your backend names each one with POST /v1/payments. For its key, add an agent of the kind Recorder in the next step.",
  };
  return [
    ...passkeyStep(visit, readiness),
    {
      title: "Connect a provider",
      state: stateOf("connection", "done"),
      finding: "The key stays a Worker secret. Saving checks it, and moves no money.",
      form: <NewConnectionForms />,
    },
    ...historyStep(visit, readiness),
    ...webhookStep(visit),
    {
      title: "Set a limit",
      state: stateOf("limits", limits.length > 0 ? "done" : "optional"),
      finding: "A limit caps what can be refunded, whoever approves. Without one, nothing is approved automatically.",
      form: <LimitForm agents={agents} />,
    },
    {
      title: "Add approvers",
      state: stateOf("approvers", approvers.length > 1 ? "done" : "optional"),
      finding:
        approvers.length > 1
          ? `${approvers.length} people can approve.`
          : "Only one person can approve. That is enough unless a rule needs two.",
      form: <MemberForm />,
    },
    ...(connections.some(({ scope }) => scope === "recorded") ? [recording] : []),
    {
      title: "Add an agent",
      state: stateOf("agent", agentIds.length > 0 ? "done" : "needed"),
      finding: callWords(readiness),
      form: <AgentForm />,
    },
  ];
}

function Missing({ gaps }: { gaps: Gap[] }) {
  const { base } = useVisit();
  const shown = [...Map.groupBy(gaps, ({ need }) => need).values()].flatMap((alike) =>
    alike.slice(0, GAPS_SHOWN_PER_NEED),
  );
  const usualHint = gaps.every(({ need }) => need === "passkeys")
    ? "No refund that needs a person's approval can go through yet."
    : "No agent's refund can go through yet.";
  const hint = gaps.every(({ need }) => need === "history") ? "Agents must give a payment's exact id." : usualHint;
  return (
    <Card title="Not ready" hint={hint}>
      <ul class="steps">
        {shown.map(({ need, words }) => (
          <li>
            {words} <a href={`${base}/${MENDED_AT[need][0]}`}>{MENDED_AT[need][1]}</a>
          </li>
        ))}
      </ul>
    </Card>
  );
}

const setupPage: Page = async (visit) => {
  if (visit.actor.workspace.archivedAt !== null)
    return settingsScreen(
      visit,
      "setup",
      <Empty title="An archived workspace cannot be set up.">An owner must restore it first.</Empty>,
    );
  const [readiness, listeners] = await Promise.all([
    getReadiness(visit.services, visit.actor),
    getListeners(visit.services, visit.actor),
  ]);
  const { gaps, lackingSecondApprover } = readiness;
  const steps = [...stepsOf(visit, readiness), notificationStep(visit, listeners)];
  const firstOpen = steps.findIndex(({ state }) => state !== "done");
  const unimported = readiness.histories.filter(({ history }) => history === "none").map(({ name }) => name);
  const hasConnection = visit.actor.connections.length > 0;
  return settingsScreen(
    visit,
    "setup",
    <InSetup.Provider value={true}>
      {gaps.length > 0 ? (
        <Missing gaps={gaps} />
      ) : (
        <Banner tone="good">This workspace is ready: an agent's refund can go through.</Banner>
      )}
      {gaps.length === 0 && lackingSecondApprover.length > 0 && (
        <Banner tone="warn">
          {`Refunds in ${lackingSecondApprover.join(", ").toUpperCase()} that need two approvers cannot go through until a second person can approve them${readiness.passkeyHolders ? " and has a confirmed passkey" : ""}.`}
        </Banner>
      )}
      {gaps.length === 0 && unimported.length > 0 && (
        <Banner tone="warn">{`Agents cannot search older payments on ${unimported.join(", ")} until you import history.`}</Banner>
      )}
      {wouldNobodyHear(listeners) && (
        <Banner tone="warn">
          Nobody would hear of a new request or of trouble. Choose a channel in the last step.
        </Banner>
      )}
      {steps.map(({ title, state, finding, facts, form }, index) => (
        <details class="card step" open={state !== "done" && (hasConnection || index === firstOpen)}>
          <summary>
            {`${index + 1}. ${title}`} <Badge tone={STATE_LOOKS[state][0]}>{STATE_LOOKS[state][1]}</Badge>
          </summary>
          <p class="hint">{finding}</p>
          {facts}
          {form && <ForRole least="owner">{form}</ForRole>}
        </details>
      ))}
    </InSetup.Provider>,
  );
};

export function setupRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/setup", setupPage);
}
