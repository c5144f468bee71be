import { Refused } from "../../core/refusal.ts";
import { browsePayments } from "../../operations/payments.ts";
import { amountOf, checkCurrency } from "../../operations/settings/change.ts";
import type { Page } from "../routing.tsx";
import { resultsOf, Search } from "../search.tsx";
import { currenciesInHistory } from "../settings/frame.tsx";
import { Empty, Rows } from "../ui/blocks.tsx";
import { Input, type Option, Select } from "../ui/forms.tsx";
import { PaymentRow } from "./rows.tsx";

export const paymentsPage: Page = async (visit) => {
  const { services, actor, base, query } = visit;
  const currencies = currenciesInHistory(visit);
  const search = () => {
    const amount = query.amount?.trim();
    const currency = query.currency || (amount && currencies.length === 1 ? currencies[0] : undefined);
    if (amount && !currency) throw new Refused("invalid_request", "Choose a currency to search by amount.");
    if (currency) checkCurrency("currency", currency);
    const amountMinor = amount && currency ? amountOf("amount", amount, currency) : undefined;
    return browsePayments(services, actor, {
      query: query.query?.trim(),
      amountMinor,
      currency,
      last4: query.last4?.trim(),
      from: query.from,
      to: query.to,
      cursor: query.cursor,
    });
  };
  const { content } = await resultsOf(search, ["payment", "payments"], ({ rows: payments }) =>
    payments.length === 0 ? (
      <Empty title="No payment found.">
        Try one part of the name, or the provider's id. An owner can load older payments from{" "}
        <a href={`${base}/connections`}>a connection's page</a>.
      </Empty>
    ) : (
      <Rows>
        {payments.map((payment) => (
          <PaymentRow payment={payment.view} />
        ))}
      </Rows>
    ),
  );
  const body = (
    <>
      <Search>
        <Input name="amount" label="Amount paid" value={query.amount} />
        <Input name="last4" label="Card's last four digits" value={query.last4} />
        <Select
          name="currency"
          label="Currency"
          value={query.currency}
          options={[["", "Any"], ...currencies.map((code): Option => [code, code.toUpperCase()])]}
        />
      </Search>
      {content}
    </>
  );
  return { title: "Payments", section: "payments", body };
};
