/** What a change of settings would do that cannot be undone. Each takes the change's own input, and writes nothing. */

import { andList, counted, figure } from "../../../core/english.ts";
import { countOf, formatTotals } from "../../../core/money/totals.ts";
import { isGrant, mayManageAgents } from "../../../core/policy/credentials.ts";
import type { Role } from "../../../core/policy/policy.ts";
import type { RulePreview } from "../../../core/refund/rule-preview.ts";
import { addDays, localDay, startOfDay } from "../../../core/time/calendar.ts";
import type { Credential } from "../../../platform/database/policy.ts";
import { connectionOf, type MemberActor, readOperation } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import { saveRetention } from "../../privacy/operations/erasure.ts";
import { countOlderThan } from "../../privacy/queries/erasable.ts";
import { sumWithdrawn, type Withdrawal } from "../queries/withdrawn.ts";
import { findAgent, saveAgent } from "./agents.ts";
import { saveConnection } from "./connections.ts";
import { credentialsMadeBy, memberToChange, removeMember, saveMember } from "./members.ts";
import { previewRule } from "./rule-preview.ts";

export interface Consequences {
  question: string;
  effects: string[];
  /** The words on the button that goes ahead. */
  yes: string;
  /** OAuth grants that end with the change. */
  apps?: Credential[];
  /** API keys, which are revoked or kept as the person chooses. */
  keys?: Credential[];
  /** What a new rule would have done to past requests. */
  rulePreview?: RulePreview;
}

/** A rule that approves automatically is tried on past requests first, if there are any. */
export const previewRuleChange = readOperation({
  allow: ["owner"],
  input: previewRule.input.shape,
  async run(services, actor, input): Promise<Consequences | null> {
    if (input.byRuleUpToMinor === undefined) return null;
    const rulePreview = await previewRule(services, actor, input);
    if (rulePreview.judged + rulePreview.tooOld === 0) return null;
    return {
      question: `Save the ${input.currency.toUpperCase()} rule?`,
      effects: [
        "The rule applies at once to new requests, and to automatic approvals that are not sent yet.",
        "A request that already waits for a person stays with a person.",
      ],
      yes: "Yes, save the rule",
      rulePreview,
    };
  },
});

const MOST_PAYMENTS_COUNTED = 10_000;

export const previewRetention = readOperation({
  allow: ["owner"],
  input: saveRetention.input.shape,
  async run(services, { workspace }, { retentionDays }): Promise<Consequences | null> {
    if (retentionDays === undefined || retentionDays >= (workspace.retentionDays ?? Infinity)) return null;
    const firstDayKept = addDays(localDay(services.now(), workspace.timeZone), -retentionDays);
    const before = startOfDay(firstDayKept, workspace.timeZone);
    const count = await services.ledger.run(countOlderThan(workspace.id, before, MOST_PAYMENTS_COUNTED + 1));
    const payments =
      count > MOST_PAYMENTS_COUNTED ? `more than ${figure(MOST_PAYMENTS_COUNTED)} payments` : counted(count, "payment");
    return {
      question: `Erase customer details ${counted(retentionDays, "day")} after a payment?`,
      effects: [
        count === 0
          ? `No payment made before ${firstDayKept} has details to erase now.`
          : `The customer details of ${payments} made before ${firstDayKept} are erased, starting within a minute. A payment with an open refund waits until that has ended.`,
        "From now on, the customer details of each payment are erased when it reaches this age.",
        "Names, e-mail addresses, card digits, descriptions and notes go. Those payments can no longer be found by customer. Amounts, dates and decisions stay.",
        "This cannot be undone. A longer period later brings nothing back.",
      ],
      yes: "Yes, erase them for good",
    };
  },
});

/** Null if nothing would be canceled, since the setting itself can be put back. */
async function cancellations(
  services: Services,
  question: string,
  withdrawal: Withdrawal,
): Promise<Consequences | null> {
  const totals = await services.ledger.run(sumWithdrawn(withdrawal, services.now()));
  if (totals.length === 0) return null;
  const waiting = totals.filter(({ isApproved }) => !isApproved);
  const approved = totals.filter(({ isApproved }) => isApproved);
  const effects = [
    waiting.length > 0 &&
      `It cancels ${counted(countOf(waiting), "request")} waiting for approval, for ${formatTotals(waiting)}.`,
    approved.length > 0 &&
      `It cancels ${counted(countOf(approved), "refund")} approved but not yet sent, for ${formatTotals(approved)}.`,
    "Any that arrive before you answer are canceled too, and new ones are refused. Refunds that were already sent go on.",
    "Putting the setting back does not bring a canceled request back.",
  ];
  return { question, effects: effects.filter((effect) => effect !== false), yes: "Yes, save and cancel them" };
}

export const previewConnection = readOperation({
  allow: ["owner"],
  input: saveConnection.input.shape,
  async run(services, actor, input): Promise<Consequences | null> {
    const { id, name, currencies } = connectionOf(actor, input.connectionId);
    const dropped = currencies.filter((currency) => !input.currencies.includes(currency));
    const codes = andList(dropped.map((currency) => currency.toUpperCase()));
    return cancellations(services, `Drop ${codes} from ${name}?`, { connectionIds: [id], currencies: dropped });
  },
});

export const previewAgent = readOperation({
  allow: ["admin"],
  input: saveAgent.input.shape,
  async run(services, actor, input): Promise<Consequences | null> {
    const { agent } = await findAgent(services, actor, input.agentId);
    const taken = actor.connections.filter(
      ({ id }) => agent.connectionIds.includes(id) && !input.connectionIds.includes(id),
    );
    const question = `Take ${andList(taken.map(({ name }) => name))} away from ${agent.name}?`;
    return cancellations(services, question, { agentId: agent.id, connectionIds: taken.map(({ id }) => id) });
  },
});

/** Without `newRole`, the person is removed. */
async function lossOfRole(
  services: Services,
  actor: MemberActor,
  email: string,
  newRole?: Role,
): Promise<Consequences | null> {
  const member = await memberToChange(services, actor, email, newRole);
  if (!mayManageAgents(member?.role) || mayManageAgents(newRole)) return null;
  const made = await credentialsMadeBy(services, actor, email);
  const apps = made.filter(isGrant);
  const keys = made.filter((each) => !isGrant(each) && services.now() < (each.expiresAt ?? Infinity));
  if (apps.length + keys.length === 0) return null;
  return {
    question: newRole ? `Change the role of ${email} to ${newRole}?` : `Remove ${email}?`,
    effects: [
      newRole ? "They can no longer manage agents." : "They lose access to this workspace.",
      "Requests that their apps and keys have already made are not affected.",
    ],
    yes: newRole ? "Change the role" : "Remove them",
    apps,
    keys,
  };
}

export const previewMember = readOperation({
  allow: ["admin"],
  input: saveMember.input.shape,
  run: async (services, actor, { email: [email = ""], role, replaces }) =>
    replaces ? lossOfRole(services, actor, email, role) : null,
});

export const previewMemberRemoval = readOperation({
  allow: ["admin"],
  input: removeMember.input.shape,
  run: (services, actor, { email }) => lossOfRole(services, actor, email),
});
