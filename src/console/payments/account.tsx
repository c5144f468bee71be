/** A payment's refunds, and the sum that leads from them to what is refundable. */

import { formatMoney, sumMinor } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import { lastReadAt } from "../../core/payment/payment.ts";
import { type AccountLine, TAKINGS, type Taking } from "../../core/payment/payment-account.ts";
import { STAFF } from "../../core/refund/refund.ts";
import type { PaymentAccount } from "../../features/refunds/operations/payment-refunds.ts";
import { connectionInScope } from "../../platform/operations/operation.ts";
import { providerKind } from "../../providers/registry.ts";
import { Banner, Card, Row, Rows } from "../ui/blocks.tsx";
import { StatusBadge, Time } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

const takingWords = (provider: string): Record<Taking, string> => ({
  paid: "Refunded through Refundgate",
  sent: "Sent, not yet confirmed",
  held: "Held for requests not yet sent",
  elsewhere: `Refunded directly in ${provider}`,
});

function useProviderLabel({ payment }: PaymentAccount): string {
  return providerKind(connectionInScope(useVisit().actor, payment.connectionId).provider).label;
}

function Line({ line, account }: { line: AccountLine; account: PaymentAccount }) {
  const { view, agents } = account;
  const { ours, takes, status, at, providerRefundId } = line;
  const label = useProviderLabel(account);
  const amount = formatMoney(line.amountMinor, view.currency);
  const asker = ours && (ours.agentId === STAFF ? "staff" : agents.find(({ id }) => id === ours.agentId)?.name);
  const request = view.refunds.find(({ id }) => id === ours?.id);
  const details = [
    at !== undefined && <Time at={at} />,
    providerRefundId,
    !ours && !providerRefundId && `${label} gives only a total for this, so it may be several refunds`,
    request?.replacedBy && "Replaced by a smaller refund",
    takes === null && "Not counted",
  ].filter(Boolean);
  return (
    <Row
      href={ours && refundPath(ours.id)}
      title={ours ? `By ${asker ?? ours.agentId}` : `Directly in ${label}`}
      aside={takes === null ? <s>{amount}</s> : amount}
      detail={details.map((each, index) => [index > 0 && " · ", each])}
      note={status && <StatusBadge status={status} />}
    />
  );
}

function Sum({ account }: { account: PaymentAccount }) {
  const { payment, view, lines } = account;
  const words = takingWords(useProviderLabel(account));
  const taken = TAKINGS.map((taking): [string, number] => [
    words[taking],
    -sumMinor(lines.filter(({ takes }) => takes === taking)),
  ]);
  const leftMinor = taken.reduce((left, [, amountMinor]) => left + amountMinor, payment.amountMinor);
  const barred = payment.obstacle === "disputed" ? "Disputed" : "Cannot be refunded";
  const rest: [string, number] = [leftMinor < 0 ? "Beyond what was paid" : barred, view.refundableMinor - leftMinor];
  const steps = [...taken, rest].filter(([, amountMinor]) => amountMinor !== 0);
  const row = (label: string, amountMinor: number, sign = "") => (
    <div>
      <dt>{label}</dt>
      <dd>{sign + formatMoney(Math.abs(amountMinor), payment.currency)}</dd>
    </div>
  );
  return (
    <dl class="payment-sum">
      {row("Paid", payment.amountMinor)}
      {steps.map(([label, amountMinor]) => row(label, amountMinor, amountMinor < 0 ? "−" : "+"))}
      {row("Refundable", view.refundableMinor)}
    </dl>
  );
}

export function AccountCard({ account }: { account: PaymentAccount }) {
  const { payment, lines } = account;
  const label = useProviderLabel(account);
  return (
    <Card title="Refunds" hint={lines.length === 0 && "None on record."}>
      <Rows>
        {lines.map((line) => (
          <Line line={line} account={account} />
        ))}
      </Rows>
      <Sum account={account} />
      {payment.releaseUnclear && (
        <Banner tone="warn">
          One of the refunds at {label} may be only the released part of a hold. It is counted, so more may be left.
        </Banner>
      )}
      {!payment.outsideRefundsVisible && (
        <Banner tone="warn">
          {label} does not report refunds made directly there for this payment, so less may be left.
        </Banner>
      )}
      <p class="hint">
        Last read from {label} on <Time at={lastReadAt(payment)} />.
      </p>
    </Card>
  );
}
