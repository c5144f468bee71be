import { browsePayments } from "../../features/payments/operations/payments.ts";
import type { Page } from "../routing.tsx";
import { moneySought } from "../ui/amount-box.ts";
import { Empty, Rows } from "../ui/blocks.tsx";
import { attempt, NotListed } from "../ui/filters.tsx";
import { Input } from "../ui/forms.tsx";
import { Results, Search } from "../ui/search.tsx";
import { PaymentRow } from "./rows.tsx";

export const paymentsPage: Page = async (visit) => {
  const { services, actor, base } = visit;
  const { query, last4, from, to, cursor } = visit.query;
  const { list, refusal } = await attempt(() =>
    browsePayments(services, actor, { query, last4, from, to, cursor, ...moneySought(visit) }),
  );
  const body = (
    <>
      <Search amountLabel="Amount paid" refusal={refusal}>
        <Input name="last4" label="Card's last four digits" value={last4} />
      </Search>
      {refusal && <NotListed refusal={refusal} />}
      {list && (
        <Results list={list} noun={["payment", "payments"]}>
          {list.providerNotAsked ? (
            <Empty title="No recorded payment matches, and the provider could not be asked.">
              If this is a receipt number, the payment may exist. The provider gave no answer, or too many lookups in
              the last 24 hours found nothing. Try again later, or search by another detail.
            </Empty>
          ) : list.records.length === 0 ? (
            <Empty title="No payment found.">
              Try one part of the name, or the provider's id. An owner can import older payments from{" "}
              <a href={`${base}/connections`}>a connection's page</a>.
            </Empty>
          ) : (
            <Rows>
              {list.records.map((record) => (
                <PaymentRow {...record} />
              ))}
            </Rows>
          )}
        </Results>
      )}
    </>
  );
  return { title: "Payments", section: "payments", body };
};
