/** The page that says what a change will do, and sends its form again with the answer. */
import { digestOf } from "../../core/ids.ts";
import type { Agent } from "../../core/policy/policy.ts";
import type { Consequences } from "../../features/workspaces/operations/consequences.ts";
import { getSetup } from "../../features/workspaces/operations/workspaces.ts";
import type { Credential } from "../../platform/database/policy.ts";
import type { Drawing } from "../form-reader.ts";
import type { Screen } from "../routing.tsx";
import { Card, Row, Rows } from "../ui/blocks.tsx";
import { Time, Untrusted } from "../ui/text.tsx";
import type { Typed, Visit } from "../visit.ts";
import { RulePreviewResult } from "./rule-preview.tsx";

/** An answer holds for this question and these keys. It leaves out the counts, which a busy agent keeps changing. */
export function confirmationOf({ question, keys = [] }: Consequences): string {
  return digestOf(question, keys.map(({ id }) => id).sort());
}

function Credentials({ credentials, agents }: { credentials: Credential[]; agents: Agent[] }) {
  return (
    <Rows>
      {credentials.map(({ label, agentId, lastUsedAt }) => (
        <Row
          title={<Untrusted text={label} />}
          detail={agents.find(({ id }) => id === agentId)?.name ?? "An archived agent"}
          note={lastUsedAt === null ? "Never used" : ["Last used about ", <Time at={lastUsedAt} />]}
        />
      ))}
    </Rows>
  );
}

function Answers({ yes, keys = [] }: Consequences) {
  if (keys.length === 0)
    return (
      <button type="submit" class="danger">
        {yes}
      </button>
    );
  return (
    <>
      <button type="submit" class="danger" name="revokesKeys" value="true">
        {yes} and revoke the keys
      </button>
      <button type="submit" name="revokesKeys" value="false">
        {yes} and keep the keys
      </button>
    </>
  );
}

interface SentForm {
  action: string;
  /** The URL of the page that the form is on. */
  back: string;
  typed: Typed;
  drawing: Drawing;
}

export async function confirmationScreen(visit: Visit, consequences: Consequences, form: SentForm): Promise<Screen> {
  const { question, effects, apps = [], keys = [], rulePreview } = consequences;
  const { agents } = await getSetup(visit.services, visit.actor);
  const { revokesKeys: _earlierAnswer, ...typed } = form.typed;
  const pageUrl = visit.pageUrl ?? form.back;
  const hidden = {
    ...typed,
    formToken: visit.formToken,
    pageUrl,
    // What the first form showed goes along, so that the answer cannot save over a newer change.
    ...(form.drawing.shown && { shown: JSON.stringify(form.drawing.shown) }),
    confirmed: confirmationOf(consequences),
  };
  const body = (
    <>
      {rulePreview && (
        <Card title="What this rule would have done">
          <RulePreviewResult preview={rulePreview} />
        </Card>
      )}
      <Card title="What will follow" hint="Nothing has been saved yet.">
        <ul class="steps">
          {effects.map((effect) => (
            <li>{effect}</li>
          ))}
        </ul>
      </Card>
      {apps.length > 0 && (
        <Card title="Apps that they connected" hint="These lose their access at once, for good.">
          <Credentials credentials={apps} agents={agents} />
        </Card>
      )}
      {keys.length > 0 && (
        <Card
          title="Keys that they made"
          hint="They saw each key, and may have a copy. Revoking one also locks out any server that uses it. Keys that you keep stay listed under People, where you can revoke them one by one."
        >
          <Credentials credentials={keys} agents={agents} />
        </Card>
      )}
      <form method="post" action={form.action} class="tools">
        {Object.entries(hidden).flatMap(([name, entry]) =>
          [entry].flat().map((value) => <input type="hidden" name={name} value={value} />),
        )}
        <Answers {...consequences} />
        <a class="button" href={pageUrl}>
          Never mind
        </a>
      </form>
    </>
  );
  return { title: question, section: "settings", body };
}
