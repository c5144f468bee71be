/** An agent's keys and grants, and the page that shows a new key. */
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import type * as z from "zod";
import { AGENT_CLIENTS, setupFor } from "../../core/policy/agent-setup.ts";
import { isGrant } from "../../core/policy/credentials.ts";
import type { Agent } from "../../core/policy/policy.ts";
import { DAY_MS, SECOND_MS } from "../../core/time/calendar.ts";
import { IDLE_GRANT_DAYS } from "../../features/auth/oauth.ts";
import { KEY_SHOWN_FOR_MS, type KeyTicket, showNewKey } from "../../features/workspaces/operations/keys.ts";
import type { Credential } from "../../platform/database/policy.ts";
import type { Operation } from "../../platform/operations/operation.ts";
import { action, type ConsoleApp, type Page, render, type Screen, visitOf } from "../routing.tsx";
import { Badge, Card, Empty, More, Row } from "../ui/blocks.tsx";
import { Confirm } from "../ui/forms.tsx";
import { Time, Untrusted } from "../ui/text.tsx";
import { useVisit, type Visit } from "../visit.ts";
import { customerSetups } from "./customer-setups.ts";
import { type Read, settingsScreen, submit } from "./frame.tsx";

const TICKET_COOKIE = "refundgate_new_key";

export function CredentialRow({ credential, path }: { credential: Credential; path: string }) {
  const { id, label, createdAt, createdBy, lastUsedAt, expiresAt } = credential;
  const now = useVisit().services.now();
  const hasExpired = expiresAt !== null && now >= expiresAt;
  // An app may renew its grant without making a call, and only calls are recorded here.
  const mayHaveLapsed = isGrant(credential) && now - (lastUsedAt ?? createdAt) > IDLE_GRANT_DAYS * DAY_MS;
  return (
    <Row
      title={
        <>
          <Untrusted text={label} /> {hasExpired && <Badge tone="bad">Expired</Badge>}
          {mayHaveLapsed && <Badge tone="warn">May have expired</Badge>}
        </>
      }
      aside={
        <Confirm
          action={`${path}/revoke`}
          hidden={{ credentialId: id }}
          least="admin"
          question={[
            "Revoke ",
            <Untrusted text={label} />,
            "? Whatever uses it is locked out at once, for good. The requests that it made stay.",
          ]}
          yes="Yes, revoke it"
        >
          Revoke
        </Confirm>
      }
      detail={
        <>
          <div>
            Made <Time at={createdAt} />
            {createdBy && ` by ${createdBy}`}
          </div>
          <div>
            {lastUsedAt === null ? "Never used" : ["Last used about ", <Time at={lastUsedAt} />]}
            {expiresAt !== null && [hasExpired ? " · Expired " : " · Valid until ", <Time at={expiresAt} />]}
            {expiresAt === null &&
              (isGrant(credential)
                ? ` · Expires if the app is idle for ${IDLE_GRANT_DAYS} days`
                : " · Does not expire")}
          </div>
        </>
      }
    />
  );
}

function ClientSetups({ apiKey }: { apiKey: string }) {
  const url = useVisit().services.settings.publicUrl;
  return (
    <Card title="Connect a client" hint={`The MCP URL is ${url}/mcp`}>
      {AGENT_CLIENTS.map((client) => setupFor(client, { url, apiKey })).map(({ label, steps, config }) => (
        <More label={label}>
          <p>{steps}</p>
          <pre>{config}</pre>
        </More>
      ))}
    </Card>
  );
}

export function CustomerSetups() {
  return (
    <Card
      title="Name the customer in your code"
      hint="Keep the key on your server, as REFUNDGATE_API_KEY. With each call, pass the signed-in customer's verified e-mail address or their customer id at the provider. Never pass one that was typed into the chat. A call without a customer is refused."
    >
      {customerSetups(useVisit().services.settings.publicUrl).map(({ label, steps, config }) => (
        <>
          <h3>{label}</h3>
          <p>{steps}</p>
          <pre>{config}</pre>
        </>
      ))}
    </Card>
  );
}

function keyScreen(visit: Visit, { agent, key }: { agent: Agent; key: string }): Screen {
  const content = (
    <>
      <Card
        title={`Its ${visit.actor.workspace.mode} key`}
        hint="Copy it now. Refundgate keeps no copy, so it cannot be shown again."
      >
        <pre>{key}</pre>
        <a href={`${visit.base}/setup`}>See whether it has connected</a>
      </Card>
      {agent.kind === "agent" && (agent.faces === "customers" ? <CustomerSetups /> : <ClientSetups apiKey={key} />)}
    </>
  );
  return settingsScreen(visit, "agents", content, agent.name);
}

function noKeyScreen(visit: Visit): Screen {
  const content = (
    <Empty title="A key is shown only once, to whoever made it.">
      If you did not copy it, make a new key and revoke the lost one on{" "}
      <a href={`${visit.base}/agents/${encodeURIComponent(visit.params.agentId ?? "")}`}>the agent's page</a>.
    </Empty>
  );
  return settingsScreen(visit, "agents", content, "New key");
}

function cookieScope({ services }: Visit, path: string): Parameters<typeof setCookie>[3] {
  return { path, httpOnly: true, sameSite: "Strict", secure: services.settings.publicUrl.startsWith("https:") };
}

/** The ticket, from which the new key is derived, crosses the redirect in a cookie so that it is in no URL. */
export function makesKey<Input extends z.ZodObject>(
  app: ConsoleApp,
  path: string,
  formPage: Page,
  operation: Operation<KeyTicket, Input>,
  read: NoInfer<Read<Input>>,
): void {
  action(app, `/w/:workspaceId/${path}`, formPage, async (visit, typed, context) => {
    const { agentId, ticket } = await submit(context, visit, typed, operation, read);
    const next = `${visit.base}/agents/${agentId}/new-key`;
    setCookie(context, TICKET_COOKIE, ticket, { ...cookieScope(visit, next), maxAge: KEY_SHOWN_FOR_MS / SECOND_MS });
    return next;
  });
}

export function newKeyRoute(app: ConsoleApp): void {
  app.get("/w/:workspaceId/agents/:agentId/new-key", async (context) => {
    const visit = await visitOf(context);
    const ticket = getCookie(context, TICKET_COOKIE);
    const made = await showNewKey(visit.services, visit.actor, { agentId: visit.params.agentId, ticket });
    if (!made) return render(context, visit, noKeyScreen(visit));
    deleteCookie(context, TICKET_COOKIE, cookieScope(visit, context.req.path));
    return render(context, visit, keyScreen(visit, made));
  });
}
