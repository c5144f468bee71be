/** The rows that the inbox's card and the full list share. */

import { formatMoney } from "../../../core/money/money.ts";
import { refundPath } from "../../../core/paths.ts";
import { followUpForStaff } from "../../../core/refund/follow-up-words.ts";
import { needsPerson } from "../../../core/refund/follow-ups.ts";
import type { Refund } from "../../../core/refund/refund.ts";
import { causeWords } from "../../../core/refund/words.ts";
import type { RefundRecord } from "../../../features/refunds/queries/search.ts";
import type { Attention } from "../../../features/review/operations/attention.ts";
import type { Trouble } from "../../../features/review/queries/attention.ts";
import { ATTENTION_WORDS } from "../../refunds/words.ts";
import { AwaitsCustomer } from "../../ui/awaits-customer.tsx";
import { Badge, Pills, Row } from "../../ui/blocks.tsx";
import { Customer, StatusBadge } from "../../ui/text.tsx";
import { useVisit } from "../../visit.ts";
import { TROUBLE_WORDS, withCount } from "./words.ts";

function detailOf(refund: Refund, trouble: Trouble): string {
  const { attention, failure, waitingOn, currency, followUps } = refund;
  const ofFollowUps = (followUps ?? [])
    .filter((each) => needsPerson(refund, each))
    .map((each) => followUpForStaff(refund, each));
  if (trouble === "follow_up") return ofFollowUps.join(" ");
  if (trouble === "paused") return "It waits for sending to be resumed.";
  if (trouble === "failed" && failure) return causeWords(failure, currency, "staff");
  const cause = failure ?? waitingOn;
  const sentences = [
    attention && ATTENTION_WORDS[attention],
    cause && causeWords(cause, currency, "staff"),
    ...ofFollowUps,
  ];
  return sentences.filter(Boolean).join(" ") || "Refundgate is checking with the provider.";
}

export function TroubledRow({ refund, payment, trouble }: RefundRecord & { trouble: Trouble }) {
  return (
    <Row
      href={refundPath(refund.id)}
      title={<Customer payment={payment} />}
      aside={formatMoney(refund.amountMinor, refund.currency)}
      detail={trouble === "customer" ? <AwaitsCustomer refund={refund} /> : detailOf(refund, trouble)}
      note={refund.status === "approved" ? <Badge tone="warn">Held up</Badge> : <StatusBadge status={refund.status} />}
    />
  );
}

export function TroublePills({ attention, current }: { attention: Attention; current?: Trouble }) {
  const { base } = useVisit();
  const links = attention.map(({ trouble, count }) => ({
    label: withCount(TROUBLE_WORDS[trouble].label, count),
    href: `${base}/attention?trouble=${trouble}`,
    isCurrent: trouble === current,
  }));
  return links.length > 0 ? <Pills label="What needs attention" links={links} /> : null;
}
