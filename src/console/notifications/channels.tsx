import { wordAlert } from "../../core/alerts.ts";
import { formatMoney } from "../../core/money/money.ts";
import type { Channel, TestResult, Topic } from "../../core/notifications.ts";
import { refundPath } from "../../core/paths.ts";
import { hasRole } from "../../core/policy/policy.ts";
import { CHANNEL_KINDS, KIND_NAMES } from "../../features/notifications/channels/registry.ts";
import {
  addChannel,
  type ChannelView,
  changeChannel,
  getChannels,
  removeChannel,
  testChannel,
} from "../../features/notifications/operations/channels.ts";
import {
  getListeners,
  getOwnEmail,
  switchOwnEmail,
  testOwnEmail,
} from "../../features/notifications/operations/email.ts";
import type { Notification } from "../../features/notifications/queries/notifications.ts";
import { action, type ConsoleApp, type Page, page } from "../routing.tsx";
import type { StoredValues } from "../stale-form.ts";
import { Badge, Banner, Card, Facts, ForRole, More, Row, Rows, type Tone } from "../ui/blocks.tsx";
import { Button, Confirm, Form, Input, Submit } from "../ui/forms.tsx";
import { STATUS_LOOKS, Time, Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";
import { saves, settingsScreen } from "../workspaces/frame.tsx";
import { NobodyWouldHear, OwnEmailCard } from "./email.tsx";

const STATE_LOOKS: Record<Notification["state"], [Tone, string]> = {
  waiting: ["info", "Sending"],
  delivered: ["good", "Delivered"],
  failed: ["bad", "Gave up"],
  dropped: ["plain", "No longer needed"],
};

const TOPIC_WORDS: Record<Exclude<Topic, "status">, string> = {
  request: "New request",
  reminder: "Reminder",
  question: "Question",
  answer: "Answer",
  unknown: "Unknown outcome",
  failed: "Failure",
  late_failure: "Late failure",
  follow_up_failed: "Failed follow-up",
  credit_note_stands: "Credit note without a refund",
  contradicted: "Contradiction",
  second_refund: "Second refund",
  disputed: "Dispute after a refund",
};

function linkOf({ topic, snapshot }: Notification): { href: string; title: string } {
  if (topic === "alert") {
    const { subject, url } = wordAlert(snapshot, "");
    return { href: url, title: subject };
  }
  const label = topic === "status" ? STATUS_LOOKS[snapshot.status].label : TOPIC_WORDS[topic];
  return { href: refundPath(snapshot.id), title: `${label}: ${formatMoney(snapshot.amountMinor, snapshot.currency)}` };
}

function NotificationRow({ notification }: { notification: Notification }) {
  const { state, result, tries, dueAt } = notification;
  const [tone, label] = state === "waiting" && result ? (["warn", "Retrying"] as const) : STATE_LOOKS[state];
  return (
    <Row
      {...linkOf(notification)}
      aside={<Badge tone={tone}>{label}</Badge>}
      detail={[
        <Time at={notification.firstDueAt} />,
        result && ` · Try ${tries}: ${result}`,
        result && dueAt && [" Next: ", <Time at={dueAt} />],
      ]}
    />
  );
}

function ChannelFields({ kind, channel }: { kind: Channel["kind"]; channel?: Channel }) {
  const { form: words, hasUrl } = CHANNEL_KINDS[kind];
  const secretName = channel?.secretName ?? words.usualSecret;
  return (
    <>
      <Input name="name" label={words.name} placeholder={words.example} value={channel?.name} required />
      {hasUrl && <Input name="url" label="URL" placeholder="https://" value={channel?.url ?? ""} required />}
      <Input name="secretName" label={words.secret} value={secretName} hint={words.holds} required />
    </>
  );
}

function Failure({ result: { problem, reason } }: { result: TestResult }) {
  return (
    <>
      {problem}
      {reason && [" It said: “", <Untrusted text={reason} />, "”"]}
    </>
  );
}

function LastTest({ result }: { result: TestResult | null }) {
  if (!result) return <>None yet</>;
  return (
    <>
      {result.problem ? <Badge tone="bad">Not delivered</Badge> : <Badge tone="good">Delivered</Badge>}{" "}
      <Time at={result.at} />
      {result.problem && (
        <div>
          <Failure result={result} />
        </div>
      )}
    </>
  );
}

function ChannelCard({ channel, recent, warning }: ChannelView) {
  const { base, actor } = useVisit();
  const path = `${base}/notices/${channel.id}`;
  return (
    <Card title={channel.name} hint={CHANNEL_KINDS[channel.kind].form.label}>
      {warning && <Banner tone="warn">{warning}</Banner>}
      <Facts
        rows={[
          [hasRole(actor.role, "owner") ? "URL" : "Host", channel.url && <Untrusted text={channel.url} />],
          ["Name of its secret", channel.secretName],
          ["Last test", <LastTest result={channel.lastTest} />],
        ]}
      />
      <Rows>
        {recent.map((notification) => (
          <NotificationRow notification={notification} />
        ))}
      </Rows>
      <ForRole least="owner">
        <More label="Edit" action={path}>
          <Form action={path}>
            <ChannelFields kind={channel.kind} channel={channel} />
            <Submit kind="primary">Save</Submit>
          </Form>
        </More>
      </ForRole>
      <div class="tools">
        <Button action={`${path}/test`} least="owner">
          Send test
        </Button>
        <Confirm
          action={`${path}/remove`}
          least="owner"
          question={`Remove ${channel.name}? It will get no more notifications, including any that are waiting to be delivered.`}
          yes="Yes, remove the channel"
        >
          Remove
        </Confirm>
      </div>
    </Card>
  );
}

function NewChannels() {
  const path = `${useVisit().base}/targets`;
  return (
    <Card
      title="Add a channel"
      hint="A channel is a place that notifications are sent to. First store its secret in the Worker, with npx wrangler secret put NAME."
    >
      {KIND_NAMES.map((kind) => (
        <More label={CHANNEL_KINDS[kind].form.add} action={`${path}/${kind}`}>
          <Form action={`${path}/${kind}`}>
            <ChannelFields kind={kind} />
            <Submit kind="primary">{CHANNEL_KINDS[kind].form.submit}</Submit>
          </Form>
        </More>
      ))}
    </Card>
  );
}

const notificationsPage: Page = async (visit) => {
  const { services, actor } = visit;
  const [channels, ownEmail, listeners] = await Promise.all([
    getChannels(services, actor),
    getOwnEmail(services, actor),
    getListeners(services, actor),
  ]);
  const screen = settingsScreen(
    visit,
    "notices",
    <>
      <NobodyWouldHear listeners={listeners} />
      <OwnEmailCard {...ownEmail} />
      {channels.map((each) => (
        <ChannelCard {...each} />
      ))}
      <ForRole least="owner">
        <NewChannels />
      </ForRole>
    </>,
  );
  const failed = channels.find(({ channel }) => channel.id === visit.query.failed)?.channel;
  const banner = failed?.lastTest?.problem && (
    <Banner tone="bad">
      The test to <Untrusted text={failed.name} /> was not delivered. <Failure result={failed.lastTest} />
    </Banner>
  );
  return { ...screen, banner };
};

const storedChannel: StoredValues = async ({ services, actor, params }) => {
  const channel = (await getChannels(services, actor)).find((each) => each.channel.id === params.channelId)?.channel;
  return channel && { name: channel.name, url: channel.url ?? "", secretName: channel.secretName };
};

export function notificationRoutes(app: ConsoleApp): void {
  page(app, "/w/:workspaceId/notices", notificationsPage);
  saves(app, "email/:turn", "notices", notificationsPage, switchOwnEmail);
  action(app, "/w/:workspaceId/email-test", notificationsPage, async ({ services, actor, base }) => {
    const problem = await testOwnEmail(services, actor);
    return `${base}/notices${problem ? "" : "?done=mailed"}`;
  });
  saves(app, "targets/:kind", "notices", notificationsPage, addChannel);
  saves(app, "notices/:channelId", "notices", notificationsPage, changeChannel, undefined, {
    savesOver: storedChannel,
  });
  action(
    app,
    "/w/:workspaceId/notices/:channelId/test",
    notificationsPage,
    async ({ services, actor, base, params }, typed) => {
      const { problem } = await testChannel(services, actor, { ...typed, channelId: params.channelId });
      return `${base}/notices?${problem ? `failed=${params.channelId}` : "done=tested"}`;
    },
  );
  saves(app, "notices/:channelId/remove", "notices", notificationsPage, removeChannel);
}
