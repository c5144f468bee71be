/** An owner's preview and confirmation of an erasure, and the retention period. */

import { counted, figure } from "../../core/english.ts";
import { refundPath } from "../../core/paths.ts";
import { ownersOf } from "../../core/payment/customers.ts";
import {
  type ErasurePreview,
  erasePayer,
  previewErasure,
  RETENTION_DAYS,
} from "../../features/privacy/operations/erasure.ts";
import { action, type ConsoleApp, type Page, page } from "../routing.tsx";
import { Banner, Card, Facts } from "../ui/blocks.tsx";
import { Button, Form, Input, Submit } from "../ui/forms.tsx";
import { Customer, Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

const ROUTE = "/w/:workspaceId/customers/:paymentId/erase";
const erasePath = (base: string, paymentId = ""): string => `${base}/customers/${encodeURIComponent(paymentId)}/erase`;

function OtherIdentifiers({ others, othersLeftOut }: ErasurePreview) {
  const { base } = useVisit();
  if (others.length === 0) return null;
  return (
    <>
      <Banner tone="warn">
        These payments also carry the e-mail addresses or customer ids below. Other payments under those are not erased.
        If they are this customer's, open each link in a new tab now: afterwards this page cannot lead to them.
      </Banner>
      <ul>
        {others.map(({ identifier, payments, paymentId }) => (
          <li>
            <Untrusted text={identifier} />:{" "}
            {paymentId === null ? (
              "no other payment is on record"
            ) : (
              <a href={erasePath(base, paymentId)}>{counted(payments, "other payment")} will stay</a>
            )}
          </li>
        ))}
        {othersLeftOut > 0 && <li>{othersLeftOut} more, which this customer's payments show</li>}
      </ul>
    </>
  );
}

function Preview(preview: ErasurePreview) {
  const { payment, payments, refunds, openRefundIds } = preview;
  const { base } = useVisit();
  const owners = [...new Set(ownersOf(payment))].join(", ");
  return (
    <Card title="What will be erased">
      <Facts
        rows={[
          ["Customer", <Customer payment={payment} />],
          [
            "Found by",
            owners ? <Untrusted text={owners} /> : "This payment alone: it has no e-mail address or customer id",
          ],
          ["Payments", String(payments)],
          ["Refunds", String(refunds)],
        ]}
      />
      <p>
        Names, e-mail addresses, card digits, descriptions, notes, references and request keys are erased for good.
        These payments can then be found only by id, date or amount. Amounts, dates, order ids and decisions stay.
        Nothing changes at the provider.
      </p>
      <OtherIdentifiers {...preview} />
      {openRefundIds.map((id) => (
        <Banner tone="warn">
          <a href={refundPath(id)}>A refund is still open</a>. This customer can be erased once it is settled, rejected
          or canceled.
        </Banner>
      ))}
      {openRefundIds.length === 0 && (
        <Button action={erasePath(base, payment.id)} hidden={{ payments: String(payments) }} kind="danger">
          Erase for good
        </Button>
      )}
    </Card>
  );
}

const erasurePage: Page = async ({ services, actor, base, params }) => {
  const preview = await previewErasure(services, actor, { paymentId: params.paymentId });
  const { id, erasedAt } = preview.payment;
  const body = (
    <>
      {erasedAt === null ? (
        <Preview {...preview} />
      ) : (
        <Banner tone="good">
          This payment's customer details were erased on <Time at={erasedAt} />.
        </Banner>
      )}
      <p>
        <a href={`${base}/payments/${id}`}>Back to the payment</a>
      </p>
    </>
  );
  return { title: "Erase a customer", section: "payments", body };
};

export function RetentionCard() {
  const { actor, base } = useVisit();
  return (
    <Card
      title="Customer details"
      hint="Erase names, e-mail addresses and notes automatically once a payment is old enough. Amounts and decisions stay. You are asked before anything is erased."
    >
      <Form action={`${base}/retention`} least="owner">
        <Input
          name="retentionDays"
          label="Days to keep after a payment"
          hint={`From ${RETENTION_DAYS.least} to ${figure(RETENTION_DAYS.most)} days. Leave it empty to keep them for ever.`}
          placeholder="For ever"
          value={String(actor.workspace.retentionDays ?? "")}
        />
        <Submit>Save period</Submit>
      </Form>
    </Card>
  );
}

export function erasureRoutes(app: ConsoleApp): void {
  page(app, ROUTE, erasurePage);
  action(app, ROUTE, erasurePage, async ({ services, actor, base, params }, typed) => {
    await erasePayer(services, actor, { ...typed, paymentId: params.paymentId });
    return erasePath(base, params.paymentId);
  });
}
