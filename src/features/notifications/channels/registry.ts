import type { Channel } from "../../../core/notifications.ts";
import type { Services } from "../../../platform/services.ts";
import type { Attempt, ChannelKind, Message } from "./channel.ts";
import { email, type Mailbox } from "./email.ts";
import { problemWithSecret, secretOf } from "./post.ts";
import { slack } from "./slack.ts";
import { webhook } from "./webhook.ts";

/** E-mail is not among them, since nobody adds it: each member has it once the deployment has a sender. */
export const CHANNEL_KINDS: Record<Channel["kind"], ChannelKind> = { slack, webhook };
export const KIND_NAMES = Object.keys(CHANNEL_KINDS) as [Channel["kind"], ...Channel["kind"][]];

export function send(services: Services, to: Channel | Mailbox, message: Message): Promise<Attempt> {
  return to.kind === "email" ? email.send(services, to, message) : CHANNEL_KINDS[to.kind].send(services, to, message);
}

export function isForPeople({ kind }: Channel): boolean {
  return CHANNEL_KINDS[kind].isFor === "people";
}

export function secretProblem(services: Services, channel: Channel): string | null {
  return problemWithSecret(CHANNEL_KINDS[channel.kind], channel, secretOf(services, channel));
}

/** Whether the two would post the same messages to the same place, whatever their secrets are called. */
export function isSameDestination(services: Services, one: Channel, other: Channel): boolean {
  const [mine, theirs] = [one, other].map((channel) => {
    const secret = secretOf(services, channel);
    const url = URL.parse(channel.url ?? secret ?? "");
    return secret === null || url === null ? null : CHANNEL_KINDS[channel.kind].destination(url, secret);
  });
  return mine !== null && mine === theirs;
}
