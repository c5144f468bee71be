import { formatMoney } from "../../core/money/money.ts";
import { toTyped } from "../../core/money/typed-amounts.ts";
import { whyLimitIsIdle } from "../../core/policy/gaps.ts";
import { describeLimit, resetsAt, roomMinor } from "../../core/policy/limits.ts";
import type { Agent, LimitUse } from "../../core/policy/policy.ts";
import {
  addLimit,
  changeLimit,
  getLimit,
  getLimits,
  removeLimit,
} from "../../features/workspaces/operations/limits.ts";
import type { AgentUse } from "../../platform/database/usage.ts";
import { connectionsInScope } from "../../platform/operations/operation.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { agentName } from "../ui/agent-name.ts";
import { Banner, Card, Empty, Facts, ForRole, More } from "../ui/blocks.tsx";
import { Meter } from "../ui/charts.tsx";
import { Confirm, Form, Input, type Option, Select, Submit } from "../ui/forms.tsx";
import { Time } from "../ui/text.tsx";
import { useRole, useVisit } from "../visit.ts";
import { currenciesOf, saves, settingsScreen } from "./frame.tsx";
import { IdleRule } from "./gaps.tsx";

const PERIODS: Option[] = [
  ["day", "Each day"],
  ["week", "Each week, from Monday"],
  ["month", "Each month"],
  ["total", "In total"],
];

export function LimitForm({ agents }: { agents: Agent[] }) {
  const visit = useVisit();
  const scopes: Option[] = [
    ["", "All agents and staff"],
    ...agents
      .filter(({ kind, archivedAt }) => kind === "agent" && !archivedAt)
      .map(({ id, name }): Option => [id, `Agent: ${name}`]),
    ...visit.actor.connections.map(({ id, name }): Option => [id, `Connection: ${name}`]),
  ];
  if (visit.actor.connections.length === 0)
    return <p class="hint">Add a connection first. You can then set a limit in any of its currencies.</p>;
  return (
    <Form action={`${visit.base}/limits`}>
      <div class="fields">
        <Input name="amount" label="Amount" placeholder="5,000.00" required />
        <Select
          name="currency"
          label="Currency"
          options={currenciesOf(visit).map((code) => [code, code.toUpperCase()])}
        />
        <Select name="period" label="Period" options={PERIODS} />
        <Select name="appliesTo" label="Applies to" options={scopes} />
      </div>
      <Submit kind="primary">Add limit</Submit>
    </Form>
  );
}

export function useLimitTitle(limit: LimitUse, agents: Agent[]): string {
  const owner = [...agents, ...connectionsInScope(useVisit().actor)].find(
    ({ id }) => id === (limit.agentId ?? limit.connectionId),
  );
  return `${describeLimit(limit)}, ${owner ? `for ${owner.name}` : "shared"}`;
}

function LimitCard({ limit, uses, agents }: { limit: LimitUse; uses: AgentUse[]; agents: Agent[] }) {
  const { base, actor, services } = useVisit();
  const { currency } = limit;
  const money = (amountMinor: number): string => formatMoney(amountMinor, currency);
  const reset = resetsAt(limit, actor.workspace.timeZone, services.now());
  const title = useLimitTitle(limit, agents);
  const whyIdle = whyLimitIsIdle(limit, agents, actor.connections);
  return (
    <Card title={title}>
      {whyIdle && <Banner tone="warn">No new refund can fall under this limit: {whyIdle}.</Banner>}
      <Meter
        label={`${money(roomMinor(limit))} left`}
        total={limit.amountMinor}
        parts={[limit.spentMinor, limit.heldMinor]}
      />
      <Facts
        rows={[
          ["Refunded", money(limit.spentMinor)],
          ["Approved, not yet paid", money(limit.heldMinor)],
          ["Left", <strong>{money(roomMinor(limit))}</strong>],
          ["Resets", reset === null ? "Never" : <Time at={reset} />],
          [
            "Used by",
            uses.map((use) => `${agentName(agents, use.agentId)}: ${money(use.heldMinor + use.spentMinor)}`).join(", "),
          ],
        ]}
      />
      {useRole("admin") && (
        <More label="Change" action={`${base}/limits/${limit.id}`}>
          <Form action={`${base}/limits/${limit.id}`}>
            <Input
              name="amount"
              label={`New amount in ${currency.toUpperCase()}`}
              value={toTyped(limit.amountMinor, currency)}
              required
            />
            <Submit kind="primary">Save limit</Submit>
          </Form>
          <Confirm
            action={`${base}/limits/${limit.id}/remove`}
            question={`Remove the limit of ${title}? It stops applying at once. A refund that no other limit covers will need a person's approval, and nothing will cap the total.`}
            yes="Yes, remove the limit"
          >
            Remove limit
          </Confirm>
        </More>
      )}
    </Card>
  );
}

const limitsPage: Page = async (visit) => {
  const { limits, uses, agents } = await getLimits(visit.services, visit.actor);
  const hint =
    "A limit caps the total that can be refunded in a period. Nobody can approve a refund that would go over it.";
  return settingsScreen(
    visit,
    "limits",
    <>
      {currenciesOf(visit).map((currency) => (
        <IdleRule {...{ currency, agents, limits }} />
      ))}
      {limits.length === 0 && (
        <Empty title="There are no limits yet.">
          Until an admin adds one, every refund needs a person's approval, and nothing caps the total.
        </Empty>
      )}
      {limits.map((limit) => (
        <LimitCard limit={limit} agents={agents} uses={uses.filter(({ limitId }) => limitId === limit.id)} />
      ))}
      <ForRole least="admin">
        <Card title="Add a limit" hint={hint}>
          <LimitForm agents={agents} />
        </Card>
      </ForRole>
    </>,
  );
};

const storedLimit: StoredValues = async ({ services, actor, params }) => {
  const { amountMinor, currency } = await getLimit(services, actor, { limitId: params.limitId });
  return { amount: toTyped(amountMinor, currency) };
};

export function limitRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/limits", limitsPage);
  saves(app, "limits", "limits", limitsPage, addLimit, (form) => ({
    amountMinor: form.amount("amount", form.currency()),
    currency: form.currency(),
    period: form.text("period"),
    appliesTo: form.text("appliesTo"),
  }));
  saves(
    app,
    "limits/:limitId",
    "limits",
    limitsPage,
    changeLimit,
    async (form, { services, actor }) => {
      const { id, currency } = await getLimit(services, actor, { limitId: form.text("limitId") });
      return { limitId: id, amountMinor: form.amount("amount", currency) };
    },
    { savesOver: storedLimit },
  );
  saves(app, "limits/:limitId/remove", "limits", limitsPage, removeLimit);
}
