/**
 * What people are told. An alert is a code with facts, stored in its notifications and worded only here.
 * It holds no customer's details, nor any text that an agent or a provider wrote. It links to a page and cannot approve.
 */
import { type ConnectionProblem, connectionProblemWords } from "./connection-problem.ts";
import { counted, figure } from "./english.ts";
import { formatMoney } from "./money/money.ts";
import type { Total } from "./money/totals.ts";
import { refundPath } from "./paths.ts";
import { describeLimit } from "./policy/limits.ts";
import type { Limit, Role, Workspace } from "./policy/policy.ts";
import type { Concern } from "./refund/concerns.ts";
import type { Attention, Submitted } from "./refund/refund.ts";
import { type Shortage, shortageWords } from "./storage.ts";

/** Why a request is put before reviewers. */
export type ReviewTopic = "request" | "second_vote" | "answer";
export type RefundTopic = ReviewTopic | "reminder" | "unknown" | "held" | "customer" | Attention;

export interface RefundFacts {
  id: string;
  amountMinor: number;
  currency: string;
  orderId: string | null;
  providerPaymentId: string;
  reason: Submitted["reason"];
  /** The agent's name. Null if a member asked for it. */
  agent: string | null;
  concerns: Concern["code"][];
}

export type AlertFacts =
  /** `refunds` has the first few of those that `totals` counts. `voters` are those whose vote is wanted, if known. */
  | { code: "refunds"; topic: RefundTopic; totals: Total[]; refunds: RefundFacts[]; voters?: string[] }
  | { code: "paused"; by: "member" | "deployment" }
  | { code: "limit_full"; limit: Limit; holder: string | null; leftMinor: number }
  | { code: "connection"; connectionId: string; name: string; problem: ConnectionProblem | null; stillSends: boolean }
  | { code: "channel_failing"; name: string }
  | { code: "set_aside" | "restored" }
  | { code: "storage"; shortage: Shortage }
  | { code: "passkey_added"; email: string };

export type Alert = AlertFacts & { workspace: Pick<Workspace, "id" | "name" | "mode"> };

/** Members with at least the role `least`, and those named in `emails`. */
export interface Audience {
  least?: Role;
  emails?: string[];
  canTurnOff: boolean;
}

export function audienceOf(alert: AlertFacts): Audience {
  switch (alert.code) {
    case "refunds":
      return alert.voters?.length
        ? { emails: alert.voters, canTurnOff: true }
        : { least: "approver", canTurnOff: true };
    case "paused":
    case "limit_full":
    case "connection":
    case "channel_failing":
      return { least: "admin", canTurnOff: true };
    case "set_aside":
    case "restored":
    case "storage":
      return { least: "owner", canTurnOff: true };
    case "passkey_added":
      return { least: "owner", emails: [alert.email], canTurnOff: false };
  }
}

/** What follows "A refund of $5.00", and what follows "3 refunds for $15.00". */
const HEADLINES: Record<RefundTopic, [one: string, many: string]> = {
  request: ["needs approval", "need approval"],
  second_vote: ["needs a second approval", "need a second approval"],
  answer: ["has an answer to a reviewer's question", "have answers to reviewers' questions"],
  reminder: ["is still waiting for a decision", "are still waiting for a decision"],
  unknown: ["has an unknown outcome", "have an unknown outcome"],
  held: ["is approved, but held up", "are approved, but held up"],
  customer: ["is waiting for the customer's bank details", "are waiting for customers' bank details"],
  failed: ["was approved, but failed", "were approved, but failed"],
  late_failure: ["failed after it had succeeded", "failed after they had succeeded"],
  contradicted: ["is contradicted by the provider", "are contradicted by the provider"],
  second_refund: ["was made twice, the provider says", "were made twice, the provider says"],
  disputed: ["is of a payment that is now disputed", "are of payments that are now disputed"],
  follow_up_failed: ["has a cancellation or credit note that failed", "have cancellations or credit notes that failed"],
  credit_note_stands: ["failed, but its credit note still stands", "failed, but their credit notes still stand"],
};

const CONCERN_LABELS: Partial<Record<Concern["code"], string>> = {
  already_refunded: "the payment has another refund",
  turned_down: "an earlier request was turned down",
  failed_before: "an earlier refund failed",
  twin: "a related payment has a refund",
  no_second_charge: "no second charge is on record",
  disputed: "the payment is disputed",
  cancels_subscription: "it cancels a subscription",
  window_passed: "the payment method's refund window has passed",
  full_only: "the payment method allows only a full refund",
  cannot_see: "some facts could not be checked",
};

function refundLine({
  amountMinor,
  currency,
  orderId,
  providerPaymentId,
  reason,
  agent,
  concerns,
}: RefundFacts): string {
  // The rest are the provider's signals, which describe the customer.
  const labels = new Set(concerns.map((code) => CONCERN_LABELS[code] ?? "the provider has a warning"));
  const parts = [
    formatMoney(amountMinor, currency),
    orderId ? `Order ${orderId}` : `Payment ${providerPaymentId}`,
    `Reason: ${reason?.replaceAll("_", " ") ?? "none given"}`,
    `Requested by ${agent ?? "staff"}`,
    labels.size > 0 && `Concerns: ${[...labels].join("; ")}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

type Words = [headline: string, lines: string[], path: string];

function refundWords({ topic, totals, refunds }: Extract<Alert, { code: "refunds" }>, base: string): Words {
  const count = totals.reduce((sum, total) => sum + total.count, 0);
  const amount = totals.map((total) => formatMoney(total.amountMinor, total.currency)).join(" and ");
  const [one, many] = HEADLINES[topic];
  const lines = refunds.map(refundLine);
  if (count === 1 && refunds[0]) return [`A refund of ${amount} ${one}`, lines, refundPath(refunds[0].id)];
  if (count > refunds.length) lines.push(`And ${figure(count - refunds.length)} more.`);
  const isInInbox = ["request", "second_vote", "answer", "reminder"].includes(topic);
  return [`${counted(count, "refund")} for ${amount} ${many}`, lines, isInInbox ? base : `${base}/attention`];
}

function wordsOf(alert: Alert): Words {
  const base = `/admin/w/${alert.workspace.id}`;
  switch (alert.code) {
    case "refunds":
      return refundWords(alert, base);
    case "paused": {
      const until = alert.by === "member" ? "an admin or owner resumes sending" : "SENDS_PAUSED is turned off";
      return ["Sending is paused", [`No refund is sent until ${until}.`], base];
    }
    case "limit_full": {
      const { limit, holder, leftMinor } = alert;
      const left = `${formatMoney(leftMinor, limit.currency)} is left.`;
      const until = limit.period === "total" ? "it is raised" : "it resets or is raised";
      return [
        `The limit of ${describeLimit(limit)}${holder ? ` for ${holder}` : ""} is full`,
        [`${left} Nothing larger can be approved until ${until}.`],
        `${base}/limits`,
      ];
    }
    case "connection":
      return [
        `The connection ${alert.name} ${alert.stillSends ? "lacks permissions" : "is not working"}`,
        [
          alert.problem ? connectionProblemWords(alert.problem) : "Its page shows what the provider answered.",
          alert.stillSends ? "Refunds are still sent." : "Its refunds are held up.",
        ],
        `${base}/connections/${alert.connectionId}`,
      ];
    case "channel_failing":
      return [`The channel ${alert.name} is failing`, ["Its notifications are not arriving."], `${base}/attention`];
    case "set_aside":
      return ["Work was set aside after a restore", ["Sending is paused until an owner has looked at it."], base];
    case "restored":
      return ["The database was restored", ["The audit log says when, and what was written back."], `${base}/audit`];
    case "storage":
      return ["Storage is running low", [shortageWords(alert.shortage)], `${base}/attention`];
    case "passkey_added":
      return [
        `A passkey was added for ${alert.email}`,
        ["It counts for nothing until it is confirmed. If its holder did not add it, remove it."],
        `${base}/members`,
      ];
  }
}

/** Plain text. Names and order ids in it are untrusted, so each channel escapes it. */
export function wordAlert(alert: Alert, publicUrl: string): { subject: string; lines: string[]; url: string } {
  const [headline, lines, path] = wordsOf(alert);
  const { mode, name } = alert.workspace;
  return { subject: `[${mode}] ${headline}`, lines: [...lines, `Workspace: ${name}`], url: publicUrl + path };
}
