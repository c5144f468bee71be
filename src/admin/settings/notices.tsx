import { formatMoney } from "../../core/money.ts";
import type { NoticeTarget } from "../../core/notices.ts";
import { refundPath } from "../../core/paths.ts";
import type { Notice } from "../../ledger/notices.ts";
import { addTarget, getNotices, removeTarget, testTarget } from "../../operations/settings/notices.ts";
import { type ConsoleApp, type Page, page } from "../routing.tsx";
import { Badge, Card, Empty, ForRole, More, Row, Rows, type Tone } from "../ui/blocks.tsx";
import { Button, Confirm, Form, Input, Submit } from "../ui/forms.tsx";
import { STATUS_LOOKS, Time } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";
import { saves, settingsScreen } from "./frame.tsx";

const STATE_LOOKS: Record<Notice["state"], [Tone, string]> = {
  waiting: ["info", "Sending"],
  delivered: ["good", "Delivered"],
  failed: ["bad", "Gave up"],
  dropped: ["plain", "No longer needed"],
};

const TOPIC_WORDS: Record<Exclude<Notice["topic"], "status">, string> = {
  request: "New request",
  reminder: "Reminder",
  unknown: "Unknown outcome",
  failed: "Failure",
  late_failure: "Late failure",
  contradicted: "Contradiction",
  second_refund: "Second refund",
};

function NoticeRow({ notice }: { notice: Notice }) {
  const { topic, snapshot, state, result, tries, dueAt } = notice;
  const [tone, label] = state === "waiting" && result ? (["warn", "Retrying"] as const) : STATE_LOOKS[state];
  return (
    <Row
      href={refundPath(snapshot.id)}
      title={`${topic === "status" ? STATUS_LOOKS[snapshot.status].label : TOPIC_WORDS[topic]}: ${formatMoney(snapshot.amountMinor, snapshot.currency)}`}
      aside={<Badge tone={tone}>{label}</Badge>}
      detail={[
        <Time at={notice.firstDueAt} />,
        result && ` · Try ${tries}: ${result}`,
        result && dueAt && [" Next: ", <Time at={dueAt} />],
      ]}
    />
  );
}

function TargetCard({ target, recent }: { target: NoticeTarget; recent: Notice[] }) {
  const path = `${useVisit().base}/notices/${target.id}`;
  return (
    <Card
      title={target.name}
      hint={`${target.url ? `Signed webhook to ${new URL(target.url).host}` : "Slack"} · secret ${target.secretName}`}
    >
      <Rows>
        {recent.map((notice) => (
          <NoticeRow notice={notice} />
        ))}
      </Rows>
      <div class="tools">
        <Button action={`${path}/test`} least="owner">
          Send test
        </Button>
        <Confirm
          action={`${path}/remove`}
          least="owner"
          question={`Remove ${target.name}? It is told nothing more, not even what is still waiting to be delivered.`}
          yes="Yes, remove the target"
        >
          Remove
        </Confirm>
      </div>
    </Card>
  );
}

function NewTargets() {
  const path = `${useVisit().base}/targets`;
  return (
    <Card title="Add a target" hint="Store its secret first, with npx wrangler secret put NAME.">
      <More label="Tell reviewers in Slack" action={`${path}/slack`}>
        <Form action={`${path}/slack`}>
          <Input name="name" label="Channel" placeholder="#refunds" required />
          <Input
            name="secretName"
            label="Name of the Worker secret"
            value="NOTICE_SLACK"
            hint="It holds the incoming webhook's address."
            required
          />
          <Submit kind="primary">Add Slack</Submit>
        </Form>
      </More>
      <More label="Tell your systems by signed webhook" action={`${path}/webhook`}>
        <Form action={`${path}/webhook`}>
          <Input name="name" label="System" placeholder="Order system" required />
          <Input name="url" label="Address" placeholder="https://" required />
          <Input
            name="secretName"
            label="Name of the signing secret"
            value="NOTICE_WEBHOOK"
            hint="It holds whsec_ and 32 random bytes in base64."
            required
          />
          <Submit kind="primary">Add webhook</Submit>
        </Form>
      </More>
    </Card>
  );
}

const noticesPage: Page = async (visit) => {
  const targets = await getNotices(visit.services, visit.actor);
  return settingsScreen(
    visit,
    "notices",
    <>
      {targets.length === 0 && (
        <Empty title="Nobody is told of new requests yet.">An owner can add a Slack channel or a webhook.</Empty>
      )}
      {targets.map((each) => (
        <TargetCard {...each} />
      ))}
      <ForRole least="owner">
        <NewTargets />
      </ForRole>
    </>,
  );
};

export function noticeRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/notices", noticesPage);
  saves(app, "targets/:kind", "notices", noticesPage, addTarget);
  saves(app, "notices/:targetId/test", "notices", noticesPage, testTarget, "tested");
  saves(app, "notices/:targetId/remove", "notices", noticesPage, removeTarget);
}
