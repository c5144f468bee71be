/** A member's own e-mail, and the warning that nobody would hear. */
import { counted } from "../../core/english.ts";
import type { Role } from "../../core/policy/policy.ts";
import type { Listeners, OwnEmail } from "../../features/notifications/operations/email.ts";
import { Badge, Banner, Card, Facts } from "../ui/blocks.tsx";
import { Button } from "../ui/forms.tsx";
import { Untrusted } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

const WHAT_IS_SENT: Record<Role, string> = {
  viewer: "Only e-mail about your own passkeys, since viewers do not decide refunds.",
  approver: "Refunds that need a decision or attention.",
  admin:
    "Refunds that need a decision or attention, pauses, limits that are used up, and failing connections and channels.",
  owner: "Everything that needs a person.",
};

export function wouldNobodyHear({ channelNames, approversByEmail }: Listeners): boolean {
  return channelNames.length === 0 && approversByEmail === 0;
}

export function listenerWords(listeners: Listeners): string {
  if (wouldNobodyHear(listeners)) {
    return "Add a Slack channel, or set EMAIL_FROM and have an approver keep their e-mail on. A webhook tells only your systems, and a failing channel does not count.";
  }
  const { channelNames, approversByEmail } = listeners;
  const byEmail = approversByEmail > 0 ? [`${counted(approversByEmail, "approver")} by e-mail`] : [];
  return `New requests are announced to ${new Intl.ListFormat("en").format([...channelNames, ...byEmail])}.`;
}

export function NobodyWouldHear({ listeners }: { listeners: Listeners }) {
  if (!wouldNobodyHear(listeners)) return null;
  return <Banner tone="warn">Nobody would hear of a new request or of trouble. {listenerWords(listeners)}</Banner>;
}

export function OwnEmailCard({ whyUnavailable, isOn, problem }: OwnEmail) {
  const { base, actor } = useVisit();
  if (whyUnavailable) {
    return (
      <Card title="Your e-mail">
        <p>{whyUnavailable}</p>
      </Card>
    );
  }
  const passkeys = actor.role === "owner" ? "Every new passkey" : "A new passkey in your name";
  return (
    <Card title="Your e-mail" hint="This setting applies only to you, in this workspace.">
      {problem && <Banner tone="bad">The last e-mail to you was not sent. {problem}</Banner>}
      <Facts
        rows={[
          ["E-mail", isOn ? <Badge tone="good">On</Badge> : <Badge tone="plain">Off</Badge>],
          ["Sent to", <Untrusted text={actor.email} />],
          ["You get", isOn && WHAT_IS_SENT[actor.role]],
          ["Always sent", passkeys],
        ]}
      />
      <div class="tools">
        <Button action={`${base}/email/${isOn ? "off" : "on"}`} least="viewer">
          {isOn ? "Turn my e-mail off" : "Turn my e-mail on"}
        </Button>
        <Button action={`${base}/email-test`} least="viewer">
          E-mail me a test
        </Button>
      </div>
    </Card>
  );
}
