/** The form that makes a live workspace from a test one. A passkey signs the digest of what it lists. */
import { describeLimit } from "../../core/policy/limits.ts";
import type { WorkspaceCopy } from "../../features/workspaces/copy.ts";
import { describeCeilings } from "../../features/workspaces/operations/members.ts";
import { Card } from "../ui/blocks.tsx";
import { Form, Input, Submit } from "../ui/forms.tsx";
import { ruleInWords } from "./rule-sentences.ts";
import { TimeZoneInput } from "./workspace.tsx";

function Listed({ title, lines }: { title: string; lines: string[] }) {
  return (
    <>
      <h3>{title}</h3>
      <ul class="steps">
        {(lines.length > 0 ? lines : ["None"]).map((line) => (
          <li>{line}</li>
        ))}
      </ul>
    </>
  );
}

export function CopyForm({ action, copy }: { action: string; copy: WorkspaceCopy }) {
  const { source, members, rules, limits, limitsLeftOut, channels, digest } = copy;
  const hint = "The new workspace moves real money. Check each line: everyone listed gets the same role there.";
  return (
    <Card title={`Copy ${source.name} to a live workspace`} hint={hint}>
      <Listed
        title="People"
        lines={members.map((member) => {
          const ceilings = describeCeilings(member);
          return `${member.email}: ${member.role}${ceilings && `, up to ${ceilings}`}`;
        })}
      />
      <Listed
        title="Rules"
        lines={Object.entries(rules).map(
          ([currency, rule]) => `${currency.toUpperCase()}: ${ruleInWords(rule, currency, []).rest.join(" ")}`,
        )}
      />
      <Listed title="Limits" lines={limits.map(describeLimit)} />
      <Listed
        title="Channels"
        lines={channels.map(
          ({ name, kind, url, secretName }) => `${name}: ${url ?? kind}, with the secret ${secretName}`,
        )}
      />
      <Listed
        title="Not copied"
        lines={[
          "Connections, agents, keys and payments",
          "Automatic approval, which starts off",
          ...limitsLeftOut.map(
            (limit) => `The limit of ${describeLimit(limit)} for one ${limit.agentId ? "agent" : "connection"}`,
          ),
        ]}
      />
      <Form action={action} hidden={{ mode: "live", copyOf: source.id, copyDigest: digest }}>
        <Input name="name" label="Name of the live workspace" required />
        <TimeZoneInput value={source.timeZone} />
        <Submit kind="primary">Create live workspace</Submit>
      </Form>
      <a href={action}>Back to your workspaces</a>
    </Card>
  );
}
