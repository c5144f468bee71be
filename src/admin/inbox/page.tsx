import { formatMoney } from "../../core/money.ts";
import { refundPath } from "../../core/paths.ts";
import { getInbox, type Judged } from "../../operations/inbox.ts";
import { AttentionCard } from "../attention/card.tsx";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Badge, Card, Empty, NextPage, Row, Rows } from "../ui/blocks.tsx";
import { Customer, Time, Untrusted } from "../ui/text.tsx";

function WaitingRow({ refund, payment, judgement }: Judged) {
  const { concerns, votes } = judgement;
  return (
    <Row
      href={`${refundPath(refund.id)}?next=1`}
      title={
        <>
          <Customer payment={payment} /> {concerns.length > 0 && <Badge tone="warn">Look closely</Badge>}{" "}
          {refund.review.returnedBecause && <Badge tone="info">Came back</Badge>}{" "}
          {votes.length > 0 && <Badge tone="info">One approval given</Badge>}
        </>
      }
      aside={formatMoney(refund.amountMinor, refund.currency)}
      detail={<Untrusted text={payment.orderId ? `Order ${payment.orderId}` : payment.providerPaymentId} />}
      note={
        <>
          Expires <Time at={refund.expiresAt} />
        </>
      }
    />
  );
}

export const inboxPage: Page = async ({ services, actor, base, query }) => {
  const { attention, awaiting, nextCursor } = await getInbox(services, actor, { cursor: query.cursor });
  const body = (
    <>
      <AttentionCard attention={attention} />
      <Card title="Awaiting approval" hint={awaiting.length > 1 && "Soonest expiry first."}>
        {awaiting.length === 0 ? (
          <Empty title="Nothing waits for approval.">
            When an agent asks for a refund, it appears here. <a href={`${base}/setup`}>Check the set-up</a>
          </Empty>
        ) : (
          <Rows>
            {awaiting.map((record) => (
              <WaitingRow {...record} />
            ))}
          </Rows>
        )}
      </Card>
      <NextPage query={query} cursor={nextCursor} />
    </>
  );
  return { title: "Inbox", section: "inbox", body };
};

export function inboxRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId", inboxPage);
}
