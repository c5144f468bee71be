import { isGrant, mayManageAgents } from "../../core/policy/credentials.ts";
import type { Setup } from "../../features/workspaces/operations/workspaces.ts";
import { Card, Rows } from "../ui/blocks.tsx";
import { useVisit } from "../visit.ts";
import { CredentialRow } from "./keys.tsx";

/** This is also where the keys of someone who was taken out of OWNER_EMAILS come to light. */
export function KeysOfFormerAdmins({ agents, credentials, members }: Setup) {
  const { base, services } = useVisit();
  const admins = members.filter(({ role }) => mayManageAgents(role)).map(({ email }) => email);
  const left = credentials
    .filter((credential) => !isGrant(credential) && services.now() < (credential.expiresAt ?? Infinity))
    .filter(({ createdBy }) => createdBy !== null && !admins.includes(createdBy));
  const holders = agents.filter(({ id }) => left.some(({ agentId }) => agentId === id));
  if (holders.length === 0) return null;
  return (
    <Card
      title="Keys made by former owners and admins"
      hint="These have not been revoked, and their makers may have a copy. Make a new key, switch the agent to it, then revoke the old one."
    >
      {holders.map(({ id, name }) => (
        <>
          <h3>
            <a href={`${base}/agents/${id}`}>{name}</a>
          </h3>
          <Rows>
            {left
              .filter(({ agentId }) => agentId === id)
              .map((credential) => (
                <CredentialRow credential={credential} path={`${base}/agents/${id}`} />
              ))}
          </Rows>
        </>
      ))}
    </Card>
  );
}
