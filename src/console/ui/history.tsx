import type { Child } from "hono/jsx";
import { counted } from "../../core/english.ts";
import { formatMoney } from "../../core/money/money.ts";
import { refundPath } from "../../core/paths.ts";
import {
  type CurrencyTotals,
  type CustomerHistory,
  type HistoryEntry,
  MAX_HISTORY_PAYMENTS,
  type Tally,
} from "../../core/payment/customer-history.ts";
import { useVisit } from "../visit.ts";
import { Badge, Banner, Card, Facts, Row, Rows } from "./blocks.tsx";
import { StatusBadge, Time, Untrusted } from "./text.tsx";

export function CustomerLink({ paymentId }: { paymentId: string }) {
  return <a href={`${useVisit().base}/customers/${paymentId}`}>Open the customer's page</a>;
}

export function ErasedBanner({ at }: { at: number | null }) {
  if (at === null) return null;
  return (
    <Banner tone="info">
      This customer's details were erased on <Time at={at} />. Amounts and dates stay.
    </Banner>
  );
}

function Totals({ totals }: { totals: CurrencyTotals }) {
  const inWords = ({ count, amountMinor }: Tally, noun: string): string | false =>
    count > 0 && `${formatMoney(amountMinor, totals.currency)} in ${counted(count, noun)}`;
  return (
    <>
      <h3>{totals.currency.toUpperCase()}</h3>
      <Facts
        rows={[
          ["Paid", inWords(totals.paid, "payment")],
          ["Refunded", inWords(totals.refunded, "refund") || "Nothing"],
          ["Still open", inWords(totals.open, "refund")],
          ["Rejected", inWords(totals.rejected, "request")],
          ["Disputed", inWords(totals.disputed, "payment")],
        ]}
      />
    </>
  );
}

function EntryRow({ entry }: { entry: HistoryEntry }) {
  const { payment } = entry;
  const paymentPath = `${useVisit().base}/payments/${payment.id}`;
  const shared = {
    aside: formatMoney(entry.amountMinor, payment.currency),
    detail: [payment.orderId && [<Untrusted text={`Order ${payment.orderId}`} />, " · "], <Time at={entry.at} />],
  };
  if (entry.kind === "payment") {
    const note = payment.disputed && <Badge tone="bad">Disputed</Badge>;
    return <Row {...shared} href={paymentPath} title="Payment" note={note} />;
  }
  return (
    <Row
      {...shared}
      href={entry.refundId ? refundPath(entry.refundId) : paymentPath}
      title={entry.refundId ? "Refund" : "Refund made directly at the provider"}
      note={<StatusBadge status={entry.status} />}
    />
  );
}

export function HistoryCard({ history, most, children }: { history: CustomerHistory; most: number; children?: Child }) {
  const { entries, totals, isCut } = history;
  return (
    <Card
      title="The customer's last 12 months"
      hint={
        entries.length === 0
          ? "Nothing on record."
          : "Payments on record that share a customer id, an e-mail address or a card with this one, and their refunds."
      }
    >
      {isCut && (
        <Banner tone="warn">
          {`This customer has more than ${MAX_HISTORY_PAYMENTS} payments. The older ones and their refunds are left out, from the totals too.`}
        </Banner>
      )}
      {totals.map((each) => (
        <Totals totals={each} />
      ))}
      <h3>{entries.length > most ? `The latest ${most} of ${entries.length} entries` : "Payments and refunds"}</h3>
      <Rows>
        {entries.slice(0, most).map((entry) => (
          <EntryRow entry={entry} />
        ))}
      </Rows>
      {children}
    </Card>
  );
}
