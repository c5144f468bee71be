import { connectionProblemWords } from "../../core/connection-problem.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { lacking, whyNotWorking } from "../../features/payments/health.ts";
import { getJobs, importHistory, rereadPayments } from "../../features/payments/operations/imports.ts";
import { addConnection, checkConnection, saveConnection } from "../../features/workspaces/operations/connections.ts";
import { previewConnection } from "../../features/workspaces/operations/consequences.ts";
import { saveFollowUps } from "../../features/workspaces/operations/follow-ups.ts";
import { getDeletions } from "../../features/workspaces/operations/removal.ts";
import { saveScope } from "../../features/workspaces/operations/scope.ts";
import { connectionOf } from "../../platform/operations/operation.ts";
import { providerKind } from "../../providers/registry.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Badge, Banner, Card, Empty, Facts, ForRole, More, Row, Rows } from "../ui/blocks.tsx";
import { Button, Form, Input, Submit } from "../ui/forms.tsx";
import {
  ConnectionFields,
  KeyAdvice,
  NewConnectionForms,
  readConnectionFields,
  ScopeChoices,
  storedConnection,
  storedScope,
} from "./connection-forms.tsx";
import { FollowUpsCard, storedFollowUps } from "./follow-ups.tsx";
import { saves, settingsScreen } from "./frame.tsx";
import { JobRow } from "./job-row.tsx";
import { Archived, Deletions, RemovalLink, removalPage } from "./removal.tsx";
import { WebhookFacts } from "./webhook-facts.tsx";

function Health({ connection }: { connection: Connection }) {
  return whyNotWorking(connection) ? <Badge tone="bad">Not working</Badge> : <Badge tone="good">Working</Badge>;
}

function PermissionsToAdd({ connection }: { connection: Connection }) {
  const missing = lacking(connection, "to_send", "to_save", "advised", "optional");
  if (missing.length === 0) return null;
  const hint = `Give the key read access to these in ${providerKind(connection.provider).label}, then press "Check the key now".`;
  return (
    <Card title="Permissions to add" hint={hint}>
      <Facts
        rows={missing.map(({ name, need, purpose }) => [
          name,
          `To ${purpose}${need === "optional" ? " (optional)" : ""}`,
        ])}
      />
    </Card>
  );
}

const connectionsPage: Page = async (visit) => {
  const { connections, archivedConnections, workspace } = visit.actor;
  const deletions = await getDeletions(visit.services, visit.actor);
  const isInUse = workspace.archivedAt === null;
  return settingsScreen(
    visit,
    "connections",
    <>
      <Card title="Provider accounts">
        {connections.length === 0 && (
          <Empty title="No account is connected.">{isInUse && "An owner can connect one below."}</Empty>
        )}
        <Rows>
          {connections.map((connection) => (
            <Row
              href={`${visit.base}/connections/${connection.id}`}
              title={connection.name}
              aside={<Health connection={connection} />}
              detail={`${connection.accountId} · ${connection.currencies.join(", ").toUpperCase()}`}
            />
          ))}
        </Rows>
      </Card>
      <Deletions deletions={deletions} />
      {isInUse && (
        <ForRole least="owner">
          <Card title="Add a connection">
            <NewConnectionForms />
          </Card>
        </ForRole>
      )}
      <Archived things={archivedConnections} path={`${visit.base}/connections`} />
    </>,
  );
};

const connectionPage: Page = async (visit) => {
  if (visit.actor.archivedConnections.some(({ id }) => id === visit.params.connectionId)) return removalPage(visit);
  const connection = connectionOf(visit.actor, visit.params.connectionId ?? "");
  const kind = providerKind(connection.provider);
  const path = `${visit.base}/connections/${connection.id}`;
  const jobs = (await getJobs(visit.services, visit.actor)).filter((job) => job.connectionId === connection.id);
  const isWholeAccount = connection.scope === "account";
  const [history, reread, sync, recheck] = ["backfill", "reread", "catch_up", "recheck"].map((wanted) =>
    jobs.find((job) => job.kind === wanted),
  );
  const problem = whyNotWorking(connection);
  const content = (
    <>
      {problem && (
        <Banner tone="bad">{connectionProblemWords(problem)} Nothing is refunded until this is fixed.</Banner>
      )}
      <PermissionsToAdd connection={connection} />
      <Card>
        <Facts
          rows={[
            ["State", <Health connection={connection} />],
            [`${kind.label} account`, `${connection.accountId} · ${connection.mode} mode`],
            ["Platform account", connection.platformAccountId],
            ["Agents see", isWholeAccount ? "Every payment in the account" : "Payments that your backend records"],
            ["Refunds in", connection.currencies.join(", ").toUpperCase()],
          ]}
        />
        <Button action={`${path}/check`} least="admin">
          Check the key now
        </Button>
      </Card>
      <Card title="Payments">
        <Rows>
          {isWholeAccount && sync && <JobRow job={sync} title="Latest sync" things="read" />}
          {history && <JobRow job={history} title="History" things="imported" />}
          {reread && <JobRow job={reread} title="Stored payments" things="read again" />}
          {recheck && <JobRow job={recheck} title={`Refunds made directly in ${kind.label}`} things="updated" />}
        </Rows>
        {isWholeAccount && !history && (
          <p>New payments sync by themselves. Import history, so that agents can find older ones too.</p>
        )}
        <ForRole least="owner">
          {isWholeAccount && (
            <More label={history ? "Import more history" : "Choose how far back to import"} action={`${path}/backfill`}>
              <Form action={`${path}/backfill`}>
                <Input type="date" name="from" label="Import payments made since" required />
                <Submit>Import history</Submit>
              </Form>
            </More>
          )}
          <More label="Fill in missing details" action={`${path}/reread`}>
            <p>Stored payments can gain the customers, cards and order numbers that they lack. No payment is added.</p>
            <Button action={`${path}/reread`} least="owner">
              Read stored payments again
            </Button>
          </More>
        </ForRole>
        <More label="Change what agents see" action={`${path}/scope`}>
          <Form action={`${path}/scope`} least="owner">
            <ScopeChoices scope={connection.scope} />
            <p class="hint">Narrowing it stops imports. Agents can still see and refund the payments already stored.</p>
            <Submit>Save scope</Submit>
          </Form>
        </More>
      </Card>
      {kind.webhooks && (
        <Card
          title="Webhook"
          hint={`Optional. Add this URL in ${kind.label}, and payments and refunds show up sooner.`}
        >
          <WebhookFacts connection={connection} />
        </Card>
      )}
      <FollowUpsCard connection={connection} path={path} />
      <Card title="Settings">
        <Form action={path} least="owner">
          <ConnectionFields provider={connection.provider} connection={connection} />
          <Submit kind="primary">Check and save</Submit>
        </Form>
        <KeyAdvice provider={connection.provider} />
        <Facts rows={[["Connection id", <code>{connection.id}</code>]]} />
      </Card>
      <RemovalLink kind="connection" />
    </>
  );
  return settingsScreen(visit, "connections", content, connection.name);
};

export function connectionRoutes(app: ConsoleApp): void {
  const one = "connections/:connectionId";
  page(app, "/w/:workspaceId/connections", connectionsPage);
  page(app, `/w/:workspaceId/${one}`, connectionPage);
  saves(app, "providers/:provider", "connections", connectionsPage, addConnection, (form) => ({
    provider: form.text("provider"),
    accountId: form.text("accountId"),
    importDays: form.integer("importDays"),
    connectedAccountId: form.text("connectedAccountId"),
    scope: form.text("scope"),
    ...readConnectionFields(form),
  }));
  saves(
    app,
    one,
    one,
    connectionPage,
    saveConnection,
    (form) => ({
      connectionId: form.text("connectionId"),
      ...readConnectionFields(form),
    }),
    { savesOver: storedConnection, preview: previewConnection },
  );
  saves(app, `${one}/scope`, one, connectionPage, saveScope, undefined, { savesOver: storedScope });
  saves(app, `${one}/follow-ups`, one, connectionPage, saveFollowUps, undefined, { savesOver: storedFollowUps });
  saves(app, `${one}/backfill`, one, connectionPage, importHistory, "started");
  saves(app, `${one}/reread`, one, connectionPage, rereadPayments, "started");
  saves(app, `${one}/check`, one, connectionPage, checkConnection, "checked");
}
