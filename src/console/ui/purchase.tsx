/** What a payment bought, and its subscription. */

import { formatMoney } from "../../core/money/money.ts";
import type { Payment } from "../../core/payment/payment.ts";
import { hasEnded } from "../../core/payment/purchase.ts";
import { itemsOf, periodWords } from "../../core/payment/purchase-words.ts";
import { isPurchaseUnread } from "../../features/payments/purchase.ts";
import { connectionInScope } from "../../platform/operations/operation.ts";
import { providerKind } from "../../providers/registry.ts";
import { useVisit } from "../visit.ts";
import { Badge, Card, Facts, Row, Rows } from "./blocks.tsx";
import { asWords, Time, Untrusted } from "./text.tsx";

function Subscription({ payment, provider }: { payment: Payment; provider: string }) {
  const subscription = payment.purchase?.subscription;
  if (!subscription) return null;
  const { status, renewsAt, endsAt } = subscription;
  const isOver = hasEnded(subscription);
  const checkedAt = !isOver && payment.purchaseCheckedAt;
  const standing = (
    <>
      <Badge tone={isOver ? "plain" : "info"}>{asWords(status.replaceAll("_", " "))}</Badge>
      {status === "unknown" && <small>The key needs read access to Subscriptions to tell.</small>}
      {status !== "unknown" && checkedAt && (
        <small>
          Read from {provider} <Time at={checkedAt} />
        </small>
      )}
    </>
  );
  return (
    <Facts
      rows={[
        ["Subscription", standing],
        ["Renews", renewsAt !== undefined && <Time at={renewsAt} />],
        [isOver ? "Ended" : "Ends", endsAt !== undefined && <Time at={endsAt} />],
      ]}
    />
  );
}

export function PurchaseCard({ payment }: { payment: Payment }) {
  const { actor } = useVisit();
  const connection = connectionInScope(actor, payment.connectionId);
  const { label } = providerKind(connection.provider);
  const { purchase, currency } = payment;
  const items = itemsOf(payment);
  const isUnread = isPurchaseUnread(connection, payment);
  if (!isUnread && items.length === 0 && !purchase?.subscription) return null;
  const hint = isUnread && `The items could not be read from ${label} just now. Reload the page to try again.`;
  return (
    <Card title="What was bought" hint={hint}>
      <Rows>
        {items.map(({ description, quantity = 1, totalMinor, period }) => (
          <Row
            title={[quantity !== 1 && `${quantity} × `, <Untrusted text={description} />]}
            aside={(totalMinor < 0 ? "−" : "") + formatMoney(Math.abs(totalMinor), currency)}
            detail={period && periodWords(period, actor.workspace.timeZone)}
          />
        ))}
        {items.length > 0 && purchase?.shippingMinor !== undefined && (
          <Row title="Shipping" aside={formatMoney(purchase.shippingMinor, currency)} />
        )}
      </Rows>
      {items.length > 0 && <p class="hint">Each amount is for the whole quantity, with its own tax and discount.</p>}
      <Subscription payment={payment} provider={label} />
    </Card>
  );
}
