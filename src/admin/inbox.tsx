import { formatMoney } from "../core/money.ts";
import { refundPath } from "../core/paths.ts";
import type { Connection } from "../core/policy.ts";
import { causeWords } from "../core/words.ts";
import type { RefundRecord } from "../ledger/refund-search.ts";
import { getInbox, type Judged } from "../operations/inbox.ts";
import { pause, unpause } from "../operations/settings/workspaces.ts";
import { lacking, lackWords, whyNotWorking } from "../payments/health.ts";
import { ATTENTION_WORDS } from "./refund/words.ts";
import { action, type ConsoleApp, type Page, page } from "./routing.tsx";
import { Badge, Card, Empty, NextPage, Row, Rows } from "./ui/blocks.tsx";
import { Customer, StatusBadge, Time, Untrusted } from "./ui/text.tsx";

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

function TroubledRow({ refund, payment }: RefundRecord) {
  return (
    <Row
      href={refundPath(refund.id)}
      title={<Customer payment={payment} />}
      aside={formatMoney(refund.amountMinor, refund.currency)}
      detail={
        refund.attention
          ? ATTENTION_WORDS[refund.attention]
          : refund.waitingOn
            ? causeWords(refund.waitingOn, refund.currency, "staff")
            : "Refundgate is checking with the provider."
      }
      note={<StatusBadge status={refund.status} />}
    />
  );
}

function troubleOf(connection: Connection) {
  const { id, name } = connection;
  const problem = whyNotWorking(connection);
  if (problem) return { id, name, detail: problem, note: <Badge tone="bad">Not working</Badge> };
  const missing = lacking(connection, "to_save", "advised");
  if (missing.length === 0) return [];
  const detail = `${lackWords(missing)} Refunds are still sent.`;
  return { id, name, detail, note: <Badge tone="warn">Permissions to add</Badge> };
}

const inboxPage: Page = async ({ services, actor, base, query }) => {
  const { needingAttention, awaiting, nextCursor } = await getInbox(services, actor, { cursor: query.cursor });
  const troubled = actor.connections.flatMap(troubleOf);
  const body = (
    <>
      {needingAttention.length + troubled.length > 0 && (
        <Card title="Needs attention">
          <Rows>
            {troubled.map(({ id, name, detail, note }) => (
              <Row href={`${base}/connections/${id}`} title={name} detail={detail} note={note} />
            ))}
            {needingAttention.map((record) => (
              <TroubledRow {...record} />
            ))}
          </Rows>
        </Card>
      )}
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
  for (const [verb, operation] of Object.entries({ pause, unpause })) {
    action(app, `/w/:workspaceId/${verb}`, inboxPage, ({ services, actor, base }) =>
      operation(services, actor).then(() => base),
    );
  }
}
