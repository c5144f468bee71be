/** What a live workspace takes over from a test one. Connections, agents and their keys are never among it. */
import type { AuditAction } from "../../core/audit-actions.ts";
import { digestOf } from "../../core/ids.ts";
import { formatMoney } from "../../core/money/money.ts";
import type { Channel } from "../../core/notifications.ts";
import type { Limit, Member, Rule, Workspace } from "../../core/policy/policy.ts";
import { pick } from "../../platform/database/fragments.ts";
import { listMembers } from "../../platform/database/policy.ts";
import { listLimits } from "../../platform/database/usage.ts";
import type { Write } from "../../platform/journal/entry.ts";
import { randomId } from "../../platform/operations/change.ts";
import type { Services } from "../../platform/services.ts";
import { listChannels } from "../notifications/queries/notifications.ts";
import { describeMember } from "./operations/members.ts";

export interface WorkspaceCopy {
  source: Workspace;
  members: Member[];
  rules: Record<string, Rule>;
  limits: Limit[];
  channels: Omit<Channel, "id" | "workspaceId">[];
  /** Those of one agent or connection, which the new workspace does not have. */
  limitsLeftOut: Limit[];
  /** Covers all that is copied. */
  digest: string;
}

function withoutAutomaticApproval({ twoApproversAboveMinor, refuseAboveMinor }: Rule): Rule {
  return { byRuleUpToMinor: null, twoApproversAboveMinor, refuseAboveMinor, agentIds: [] };
}

const isShared = ({ agentId, connectionId }: Limit): boolean => agentId === null && connectionId === null;

export async function readCopy(services: Services, source: Workspace): Promise<WorkspaceCopy> {
  const [members, limitsInUse, channels] = await services.ledger.batch([
    listMembers(source.id),
    listLimits(source, services.now()),
    listChannels(source.id),
  ]);
  const limits = limitsInUse.map((limit) =>
    pick(limit, ["id", "currency", "period", "amountMinor", "connectionId", "agentId"]),
  );
  const copied = {
    members: members.filter(({ email }) => !services.settings.ownerEmails.includes(email)),
    rules: Object.fromEntries(
      Object.entries(source.rules).map(([code, rule]) => [code, withoutAutomaticApproval(rule)]),
    ),
    limits: limits.filter(isShared),
    channels: channels.map((channel) => pick(channel, ["name", "kind", "url", "secretName"])),
  };
  return { source, ...copied, limitsLeftOut: limits.filter((limit) => !isShared(limit)), digest: digestOf(copied) };
}

function describeRule(rule: Rule, currency: string): object {
  const money = (amountMinor: number | null): string =>
    amountMinor === null ? "off" : formatMoney(amountMinor, currency);
  return { twoApproversAbove: money(rule.twoApproversAboveMinor), refuseAbove: money(rule.refuseAboveMinor) };
}

/** Each thing gets the audit line that adding it by hand would. The rules are stored with the workspace itself. */
export function copyWrites(copy: WorkspaceCopy, entry: { workspaceId: string; at: number; actor: string }): Write[] {
  const { workspaceId } = entry;
  const log = (action: AuditAction, after?: object): Write => ["logChange", { ...entry, action, after }];
  return [
    ...copy.members.flatMap((member): Write[] => [
      ["putMember", workspaceId, member],
      log({ code: "member_edited", edit: "added", email: member.email }, describeMember(member)),
    ]),
    ...Object.entries(copy.rules).map(([currency, rule]) =>
      log({ code: "rule_changed", currency }, describeRule(rule, currency)),
    ),
    ...copy.limits.flatMap((limit): Write[] => [
      ["putLimit", workspaceId, limit],
      log({ code: "limit_edited", edit: "added", ...limit, holder: null }),
    ]),
    ...copy.channels.flatMap((channel): Write[] => {
      const id = randomId("ntg");
      const { name, kind, url, secretName } = channel;
      // A URL's path may hold a token, so only its host is logged.
      const after = { kind, host: url && new URL(url).host, secretName };
      return [
        ["insertChannel", { id, workspaceId, ...channel }],
        log({ code: "channel_edited", edit: "added", channelId: id, name }, after),
      ];
    }),
  ];
}
