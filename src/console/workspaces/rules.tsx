import { toTyped } from "../../core/money/typed-amounts.ts";
import { DEFAULT_CONDITIONS, HISTORY_DAYS, type Rule, type Workspace } from "../../core/policy/policy.ts";
import { saveRetention } from "../../features/privacy/operations/erasure.ts";
import { previewRetention } from "../../features/workspaces/operations/consequences.ts";
import { saveRule } from "../../features/workspaces/operations/limits.ts";
import { getSetup, saveMakersMayVote } from "../../features/workspaces/operations/workspaces.ts";
import { FormReader } from "../form-reader.ts";
import { RetentionCard } from "../privacy/erasure.tsx";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { Card } from "../ui/blocks.tsx";
import { Choices, Form, Input, type Option, Submit } from "../ui/forms.tsx";
import { currenciesOf, saves, settingsScreen } from "./frame.tsx";
import { IdleRule, TooFewApprovers } from "./gaps.tsx";

const NO_RULE: Rule = { byRuleUpToMinor: null, twoApproversAboveMinor: null, refuseAboveMinor: null };

const MAKERS_VOTES: Option[] = [
  ["false", "No, unless they are an owner"],
  ["true", "Yes, with one vote, up to their ceiling"],
];

function ruleValues({ rules }: Workspace, currency: string) {
  const rule = { ...NO_RULE, ...DEFAULT_CONDITIONS, ...rules[currency] };
  return {
    byRuleUpTo: toTyped(rule.byRuleUpToMinor, currency),
    twoApproversAbove: toTyped(rule.twoApproversAboveMinor, currency),
    refuseAbove: toTyped(rule.refuseAboveMinor, currency),
    maxAgeDays: String(rule.maxAgeDays),
    maxEarlierRefunds: String(rule.maxEarlierRefunds),
  };
}

const storedRule: StoredValues = ({ actor, params }) => ruleValues(actor.workspace, new FormReader(params).currency());
const storedVotes: StoredValues = ({ actor }) => ({ makersMayVote: String(actor.workspace.makersMayVote) });
const storedRetention: StoredValues = ({ actor }) => ({ retentionDays: String(actor.workspace.retentionDays ?? "") });

const rulesPage: Page = async (visit) => {
  const { services, actor, base } = visit;
  const { workspace } = actor;
  const { agents, members, limits } = await getSetup(services, actor);
  const ruleCard = (currency: string) => {
    const values = ruleValues(workspace, currency);
    return (
      <Card title={`Refunds in ${currency.toUpperCase()}`}>
        <IdleRule {...{ currency, agents, limits }} />
        <TooFewApprovers {...{ currency, members }} />
        <Form action={`${base}/rules/${currency}`} least="owner">
          <div class="fields">
            <Input name="byRuleUpTo" label="Approve by rule up to" placeholder="Off" value={values.byRuleUpTo} />
            <Input
              name="twoApproversAbove"
              label="Two approvers above"
              placeholder="Off"
              value={values.twoApproversAbove}
            />
            <Input name="refuseAbove" label="Refuse above" placeholder="Off" value={values.refuseAbove} />
          </div>
          <div class="fields">
            <Input
              name="maxAgeDays"
              label="Oldest payment, in days"
              hint={`A person approves older ones. The default is ${DEFAULT_CONDITIONS.maxAgeDays}.`}
              value={values.maxAgeDays}
            />
            <Input
              name="maxEarlierRefunds"
              label="Most earlier refunds"
              hint={`A person approves if the customer had more in ${HISTORY_DAYS} days. The default is ${DEFAULT_CONDITIONS.maxEarlierRefunds}.`}
              value={values.maxEarlierRefunds}
            />
          </div>
          <Submit>{`Save ${currency.toUpperCase()} rule`}</Submit>
        </Form>
      </Card>
    );
  };
  return settingsScreen(
    visit,
    "rules",
    <>
      <p class="hint">
        One person approves unless a tier says otherwise. Tiers judge all the refunds of a payment together, so
        splitting one gains nothing. A rule approves only while a limit covers the agent and the currency, and never a
        flagged request.
      </p>
      {currenciesOf(visit).map(ruleCard)}
      <Card
        title="Staff refunds"
        hint="No rule approves a refund that a person requests. With Yes, one person can request and pay a refund alone, unless it takes two approvers."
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
  saves(
    app,
    "rules/:currency",
    "rules",
    rulesPage,
    saveRule,
    (form) => {
      const currency = form.currency();
      return {
        currency,
        byRuleUpToMinor: form.optionalAmount("byRuleUpTo", currency),
        twoApproversAboveMinor: form.optionalAmount("twoApproversAbove", currency),
        refuseAboveMinor: form.optionalAmount("refuseAbove", currency),
        maxAgeDays: form.integer("maxAgeDays"),
        maxEarlierRefunds: form.integer("maxEarlierRefunds"),
      };
    },
    { savesOver: storedRule },
  );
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
      retentionDays: form.integer("retentionDays"),
    }),
    { savesOver: storedRetention, preview: previewRetention },
  );
}
