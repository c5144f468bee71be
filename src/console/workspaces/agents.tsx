import type { Agent } from "../../core/policy/policy.ts";
import { previewAgentChange } from "../../features/workspaces/operations/agent-preview.ts";
import {
  addAgent,
  addKey,
  revokeKey,
  saveAgent,
  setAgentDisabled,
} from "../../features/workspaces/operations/agents.ts";
import { getArchivedAgents } from "../../features/workspaces/operations/removal.ts";
import { getSetup } from "../../features/workspaces/operations/workspaces.ts";
import type { FormReader } from "../form-reader.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { Badge, Banner, Card, Empty, ForRole, Row, Rows } from "../ui/blocks.tsx";
import { Button, Choices, Confirm, Form, Input, InSetup, type Option, Select, Submit } from "../ui/forms.tsx";
import { useVisit } from "../visit.ts";
import { currenciesOf, saves, settingsScreen } from "./frame.tsx";
import { IdleRule } from "./gaps.tsx";
import { CredentialRow, CustomerSetups, makesKey, newKeyRoute } from "./keys.tsx";
import { Archived, RemovalLink, removalPage } from "./removal.tsx";

const EXPIRIES: Option[] = [
  ["", "Never"],
  ...[7, 30, 90, 365].map((days): Option => [String(days), `In ${days} days`]),
];
const KINDS: Option[] = [
  ["agent", "Agent: requests refunds"],
  ["recorder", "Recorder: your backend, recording payments"],
];
const FACES: Option[] = [
  ["customers", "Customer-facing: it sees only the payments of the customer that your code names"],
  ["staff", "Internal: only staff use it, and it can look up every customer's payments"],
];

const AUDIENCE_LABELS: Record<Agent["faces"], string> = { customers: "Customer-facing", staff: "Internal" };

function ConnectionChoices({ agent }: { agent?: Agent }) {
  const { connections } = useVisit().actor;
  const onlyOne = connections.length === 1 ? connections.map(({ id }) => id) : [];
  return (
    <Choices
      name="connectionIds"
      label="Connections"
      type="checkbox"
      options={connections.map(({ id, name }) => [id, name])}
      values={agent?.connectionIds ?? onlyOne}
    />
  );
}

export function AgentForm() {
  const { base, actor } = useVisit();
  if (actor.workspace.archivedAt !== null) return <p class="hint">An owner must restore this workspace first.</p>;
  if (actor.connections.length === 0)
    return (
      <p class="hint">
        Add a connection first. An agent can refund only the payments of the connections that you give it.
      </p>
    );
  return (
    // Even during set-up, this form leads to the new key and not back to the set-up page.
    <InSetup.Provider value={false}>
      <Form action={`${base}/agents`}>
        <div class="fields">
          <Input name="name" label="Name" placeholder="Support assistant" required />
          <Select name="kind" label="Kind" options={KINDS} />
          <Select name="expiresInDays" label="Its key expires" options={EXPIRIES} />
        </div>
        <Choices
          name="faces"
          label="Who talks to it? (skip this for a recorder)"
          type="radio"
          options={FACES}
          optional
        />
        <ConnectionChoices />
        <Submit kind="primary">Add agent</Submit>
      </Form>
    </InSetup.Provider>
  );
}

function StateBadge({ agent }: { agent: Agent }) {
  const role = agent.kind === "agent" ? AUDIENCE_LABELS[agent.faces] : "Recorder";
  return agent.disabled ? <Badge tone="bad">Disabled</Badge> : <Badge tone="plain">{role}</Badge>;
}

const agentsPage: Page = async (visit) => {
  const { services, actor, base } = visit;
  const { agents, limits } = await getSetup(services, actor);
  const connectionsOf = (agent: Agent): string =>
    actor.connections
      .filter(({ id }) => agent.connectionIds.includes(id))
      .map(({ name }) => name)
      .join(", ");
  return settingsScreen(
    visit,
    "agents",
    <>
      {currenciesOf(visit).map((currency) => (
        <IdleRule {...{ currency, agents, limits }} />
      ))}
      <Card title="Agents and recorders" hint="None of them can approve a refund, or change a limit or a rule.">
        {agents.length === 0 && <Empty title="There are no agents yet.">An admin can add one below.</Empty>}
        <Rows>
          {agents.map((agent) => (
            <Row
              href={`${base}/agents/${agent.id}`}
              title={agent.name}
              aside={<StateBadge agent={agent} />}
              detail={connectionsOf(agent)}
            />
          ))}
        </Rows>
      </Card>
      <ForRole least="admin">
        <Card title="Add an agent">
          <AgentForm />
        </Card>
      </ForRole>
      <Archived things={await getArchivedAgents(services, actor)} path={`${base}/agents`} />
    </>,
  );
};

const agentPage: Page = async (visit) => {
  const { agents, credentials } = await getSetup(visit.services, visit.actor);
  const agent = agents.find(({ id }) => id === visit.params.agentId);
  // The agent is archived or does not exist. The removal page handles both.
  if (!agent) return removalPage(visit);
  const path = `${visit.base}/agents/${agent.id}`;
  const content = (
    <>
      {agent.disabled && (
        <Banner tone="warn">This agent is disabled. Its keys and apps do not work until it is enabled again.</Banner>
      )}
      <Card
        title="Keys and OAuth apps"
        hint="To replace a key, make a new one, give it to the agent, and then revoke the old one. Requests already made are not affected."
      >
        <Rows>
          {credentials
            .filter(({ agentId }) => agentId === agent.id)
            .map((credential) => (
              <CredentialRow credential={credential} path={path} />
            ))}
        </Rows>
        <ForRole least="admin">
          <Form action={`${path}/keys`}>
            <Select name="expiresInDays" label="A new key expires" options={EXPIRIES} />
            <Submit>Make a key</Submit>
          </Form>
        </ForRole>
      </Card>
      <Card title="Settings">
        <Form action={path} least="admin">
          <Input name="name" label="Name" value={agent.name} required />
          {agent.kind === "agent" && (
            <Choices name="faces" label="Who talks to it?" type="radio" options={FACES} values={[agent.faces]} />
          )}
          <ConnectionChoices agent={agent} />
          <Submit kind="primary">Save agent</Submit>
        </Form>
        {agent.disabled ? (
          <Button action={`${path}/disabled`} hidden={{ disabled: "false" }} least="admin">
            Enable
          </Button>
        ) : (
          <Confirm
            action={`${path}/disabled`}
            hidden={{ disabled: "true" }}
            least="admin"
            question={`Disable ${agent.name}? Its keys and apps stop working, and its unsent requests are canceled, even approved ones. Enabling it again does not bring those back.`}
            yes="Yes, disable it"
          >
            Disable
          </Confirm>
        )}
      </Card>
      {agent.faces === "customers" && <CustomerSetups />}
      <RemovalLink kind="agent" />
    </>
  );
  return settingsScreen(visit, "agents", content, agent.name);
};

function settingsIn(form: FormReader): { name?: string; faces?: string; connectionIds: string[] } {
  return { name: form.text("name"), faces: form.text("faces"), connectionIds: form.list("connectionIds") };
}

const storedAgent: StoredValues = async ({ services, actor, params }) => {
  const agent = (await getSetup(services, actor)).agents.find(({ id }) => id === params.agentId);
  if (!agent) return undefined;
  return { name: agent.name, connectionIds: agent.connectionIds, faces: agent.kind === "agent" ? agent.faces : "" };
};

export function agentRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/agents", agentsPage);
  page(app, "/w/:workspaceId/agents/:agentId", agentPage);
  newKeyRoute(app);
  makesKey(app, "agents", agentsPage, addAgent, (form) => ({
    ...settingsIn(form),
    kind: form.text("kind"),
    expiresInDays: form.integer("expiresInDays"),
  }));
  makesKey(app, "agents/:agentId/keys", agentPage, addKey, (form) => ({
    agentId: form.text("agentId"),
    expiresInDays: form.integer("expiresInDays"),
  }));
  saves(
    app,
    "agents/:agentId",
    "agents/:agentId",
    agentPage,
    saveAgent,
    (form) => ({
      agentId: form.text("agentId"),
      ...settingsIn(form),
    }),
    { savesOver: storedAgent, preview: previewAgentChange },
  );
  saves(app, "agents/:agentId/disabled", "agents/:agentId", agentPage, setAgentDisabled, (form) => ({
    agentId: form.text("agentId"),
    disabled: form.flag("disabled"),
  }));
  saves(app, "agents/:agentId/revoke", "agents/:agentId", agentPage, revokeKey);
}
