import { saveRetention } from "../../features/privacy/operations/erasure.ts";
import { previewRetention, previewRuleChange } from "../../features/workspaces/operations/consequences.ts";
import { saveRule } from "../../features/workspaces/operations/limits.ts";
import { getSetup, saveMakersMayVote } from "../../features/workspaces/operations/workspaces.ts";
import { FormReader } from "../form-reader.ts";
import { RetentionCard } from "../privacy/erasure.tsx";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { Card, More } from "../ui/blocks.tsx";
import { Choices, Form, type Option, Submit } from "../ui/forms.tsx";
import { currenciesOf, saves, settingsScreen } from "./frame.tsx";
import { IdleRule, TooFewApprovers } from "./gaps.tsx";
import { RuleForm, readRule, ruleValues } from "./rule-form.tsx";
import { ruleInWords } from "./rule-sentences.ts";

const MAKERS_VOTES: Option[] = [
  ["false", "No, unless they are an owner"],
  ["true", "Yes, with one vote, up to their ceiling"],
];

const storedRule: StoredValues = async ({ services, actor, params }) =>
  ruleValues(actor, { ...(await getSetup(services, actor)), currency: new FormReader(params).currency() });
const storedVotes: StoredValues = ({ actor }) => ({ makersMayVote: String(actor.workspace.makersMayVote) });
const storedRetention: StoredValues = ({ actor }) => ({ retentionDays: String(actor.workspace.retentionDays ?? "") });

const rulesPage: Page = async (visit) => {
  const { services, actor, base } = visit;
  const { workspace } = actor;
  const { agents, members, limits } = await getSetup(services, actor);
  const ruleCard = (currency: string) => {
    const { opening, conditions, rest } = ruleInWords(workspace.rules[currency], currency, agents);
    return (
      <Card title={`Refunds in ${currency.toUpperCase()}`}>
        <IdleRule {...{ currency, agents, limits }} />
        <TooFewApprovers {...{ currency, members }} />
        <p>{opening}</p>
        {conditions.length > 0 && (
          <ul class="steps">
            {conditions.map((condition) => (
              <li>{condition}</li>
            ))}
          </ul>
        )}
        <p>{rest.join(" ")}</p>
        <More label={`Edit the ${currency.toUpperCase()} rule`} action={`${base}/rules/${currency}`} group="rule">
          <RuleForm {...{ currency, agents, limits }} />
        </More>
      </Card>
    );
  };
  return settingsScreen(
    visit,
    "rules",
    <>
      <p class="hint">Amounts count all the refunds of a payment together, so splitting a refund gains nothing.</p>
      {currenciesOf(visit).map(ruleCard)}
      <Card
        title="Staff refunds"
        hint="A refund that a person requests is never approved automatically. With Yes, one person can request and pay a refund alone, unless it takes two approvers."
      >
        <Form action={`${base}/staff-refunds`} least="owner">
          <Choices
            name="makersMayVote"
            label="May people approve their own requests?"
            type="radio"
            options={MAKERS_VOTES}
            values={[String(workspace.makersMayVote)]}
          />
          <Submit>Save staff refunds</Submit>
        </Form>
      </Card>
      <RetentionCard />
    </>,
  );
};

export function ruleRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/rules", rulesPage);
  saves(app, "rules/:currency", "rules", rulesPage, saveRule, readRule, {
    savesOver: storedRule,
    preview: previewRuleChange,
  });
  saves(
    app,
    "staff-refunds",
    "rules",
    rulesPage,
    saveMakersMayVote,
    (form) => ({
      makersMayVote: form.flag("makersMayVote"),
    }),
    { savesOver: storedVotes },
  );
  saves(
    app,
    "retention",
    "rules",
    rulesPage,
    saveRetention,
    (form) => ({
      retentionDays: form.optionalDays("retentionDays"),
    }),
    { savesOver: storedRetention, preview: previewRetention },
  );
}
