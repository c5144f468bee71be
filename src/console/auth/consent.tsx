/** OAuth consent. An admin binds the client to one agent, whose powers it gets; it gets none of the admin's. */
import type { AuthRequest, ConsentDescription, OAuthHelpers } from "@cloudflare/workers-oauth-provider";
import type { Context } from "hono";
import { digestOf } from "../../core/ids.ts";
import { hasRole } from "../../core/policy/policy.ts";
import { REFUSAL_STATUS, Refused } from "../../core/refusal.ts";
import { memberAt } from "../../features/auth/access.ts";
import { authorizationServer, CONSENT_PATH, type GrantProps, oauthLibrary } from "../../features/auth/oauth.ts";
import { grantAccess } from "../../features/workspaces/operations/agents.ts";
import { getSetup, listWorkspaces } from "../../features/workspaces/operations/workspaces.ts";
import { refusalFor } from "../../platform/operations/failures.ts";
import type { Services } from "../../platform/services.ts";
import { FormReader } from "../form-reader.ts";
import { type ConsoleApp, type ConsoleEnv, render, untilNotBusy } from "../routing.tsx";
import { Banner, Card, Empty, Facts } from "../ui/blocks.tsx";
import { Button, Choices, Form, type Option, Submit } from "../ui/forms.tsx";
import { Untrusted } from "../ui/text.tsx";
import type { Rejected } from "../visit.ts";

interface Asking {
  oauth: OAuthHelpers;
  request: AuthRequest;
  client: ConsentDescription;
  /** The form posts back to the same URL, where the request is checked afresh. */
  action: string;
}

/** A bad request is explained here and never redirected: anyone can register a URL to be redirected to. */
async function readRequest(context: Context<ConsoleEnv>): Promise<Asking> {
  const { publicUrl } = context.var.services.settings;
  const { AuthorizationError, CimdFetchError } = await oauthLibrary();
  const oauth = (await authorizationServer(publicUrl)).getOAuthApi(context.env);
  const action = CONSENT_PATH + new URL(context.req.url).search;
  try {
    const request = await oauth.parseAuthRequest(new Request(publicUrl + action));
    if (!request.codeChallenge) throw new Refused("invalid_request", "The app must use PKCE.");
    return { oauth, request, action, client: await oauth.describeConsent(request) };
  } catch (error) {
    if (error instanceof CimdFetchError)
      throw new Refused("invalid_request", "The app's metadata document could not be read.");
    if (error instanceof AuthorizationError)
      throw new Refused(
        "invalid_request",
        `The app's request is not valid (${error.description}). Go back to the app and connect it again.`,
      );
    throw error;
  }
}

async function agentChoices(services: Services, email: string): Promise<Option[]> {
  const choices: Option[] = [];
  for (const { id: workspaceId, name, mode } of (await listWorkspaces(services, email)).workspaces) {
    const actor = await memberAt(services, email, { workspaceId });
    const { agents } = hasRole(actor.role, "admin") ? await getSetup(services, actor) : { agents: [] };
    const where = `${name} (${mode === "live" ? "live: real money" : "test mode"})`;
    for (const agent of agents)
      if (agent.kind === "agent" && agent.faces === "staff" && !agent.disabled)
        choices.push([`${workspaceId}/${agent.id}`, `${agent.name}, in ${where}`]);
  }
  return choices;
}

function destinationOf({ redirectUri }: AuthRequest): string {
  const { protocol, host } = new URL(redirectUri);
  return protocol === "https:" ? host : `${protocol}//${host}`;
}

function Consent({ asking, choices }: { asking: Asking; choices: Option[] }) {
  const { client, request, action } = asking;
  return (
    <Card>
      <Facts
        rows={[
          [
            "App",
            [
              <Untrusted text={client.clientName.slice(0, 80)} />,
              <small>
                {client.clientDomain
                  ? `Published by ${client.clientDomain}`
                  : "The app gave this name itself, and nobody has verified it."}
              </small>,
            ],
          ],
          ["Access goes to", <strong>{destinationOf(request)}</strong>],
          ["It will be able to", "Read the agent's payments and refunds, and request refunds. It cannot approve them."],
        ]}
      />
      {!request.redirectUri.startsWith("https:") && (
        <Banner tone="warn">That is an app on this computer. Go on only if you have just started to connect it.</Banner>
      )}
      {choices.length === 0 ? (
        <Empty title="There is no agent that this app can act as.">
          An app needs an internal agent that is enabled. Add one under Settings, Agents, or ask an admin to open this
          link.
        </Empty>
      ) : (
        <Form action={action}>
          <Choices
            name="agent"
            label="It will act as"
            type="radio"
            options={choices}
            values={choices.length === 1 ? choices.map(([value]) => value) : []}
          />
          <Submit kind="primary">Allow</Submit>
        </Form>
      )}
      <Button action={action} hidden={{ deny: "1" }}>
        Deny
      </Button>
    </Card>
  );
}

async function showConsent(context: Context<ConsoleEnv>, asking: Asking, rejected?: Rejected): Promise<Response> {
  const { services, frame } = context.var;
  const body = <Consent asking={asking} choices={await agentChoices(services, frame.email)} />;
  const status = rejected ? REFUSAL_STATUS[rejected.refusal.code] : 200;
  return render(context, { ...frame, rejected }, { title: "Connect an app", body }, status);
}

/** Gives the id of the app's credential. */
async function grant(context: Context<ConsoleEnv>, { client, request }: Asking): Promise<string> {
  const { services, frame, typed, drawing, passkey } = context.var;
  const [workspaceId, agentId] = new FormReader(typed).text("agent")?.split("/") ?? [];
  if (!workspaceId || !agentId) throw new Refused("invalid_request", "Choose an agent.", { field: "agent" });
  const actor = await memberAt(services, frame.email, { workspaceId });
  const label = `${client.clientName.slice(0, 80)} (OAuth, ${destinationOf(request).slice(0, 100)})`;
  const once = drawing.once && digestOf(drawing.once, request.clientId);
  return grantAccess(services, { ...actor, passkey }, { agentId, label, once });
}

export function consentRoutes(app: ConsoleApp): void {
  app.get("/oauth/authorize", async (context) => showConsent(context, await readRequest(context)));

  app.post("/oauth/authorize", async (context) => {
    const { services, typed } = context.var;
    const asking = await readRequest(context);
    const { oauth, request } = asking;
    if (typed.deny)
      return context.redirect((await oauthLibrary()).authorizationErrorRedirect(request, "access_denied"), 303);

    let props: GrantProps;
    try {
      props = { credentialId: await untilNotBusy(() => grant(context, asking)) };
    } catch (error) {
      return showConsent(context, asking, {
        action: asking.action,
        typed,
        refusal: refusalFor(services, error, "staff"),
      });
    }
    const { redirectTo } = await oauth.completeAuthorization({
      request,
      userId: props.credentialId,
      scope: request.scope,
      metadata: {},
      props,
      // Two clicks share one credential, and the app may redeem the code of either.
      revokeExistingGrants: false,
    });
    return context.redirect(redirectTo, 303);
  });
}
