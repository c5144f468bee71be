import * as z from "zod";
import type { Channel, TestResult } from "../../../core/notifications.ts";
import { hasRole } from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { commitWrites } from "../../../platform/journal/commit.ts";
import type { Write } from "../../../platform/journal/entry.ts";
import {
  commitChange,
  ensureNameIsFree,
  ensureRoom,
  idOnce,
  name,
  once,
  randomId,
  secretNamed,
} from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { invalid, type MemberActor, operation, readOperation } from "../../../platform/operations/operation.ts";
import type { Services } from "../../../platform/services.ts";
import type { Message } from "../channels/channel.ts";
import { CHANNEL_SECRET_NAME, isPublicHttps } from "../channels/post.ts";
import { CHANNEL_KINDS, isSameDestination, KIND_NAMES, secretProblem, send } from "../channels/registry.ts";
import {
  listChannels,
  listChannelsElsewhere,
  listNotifications,
  type Notification,
  type StoredChannel,
} from "../queries/notifications.ts";

/** Each adds rows to every step of every refund. */
const MAX_CHANNELS = 10;
const RECENT_NOTIFICATIONS = 15;

const channelId = fields.text(60);
const URL_ERROR = "must start with https:// and have a public host name, with no port or password.";
const editable = {
  name,
  url: fields
    .text(2000, URL_ERROR)
    .pipe(z.string().refine(isPublicHttps, { error: URL_ERROR }))
    .optional(),
  secretName: secretNamed("NOTICE_", CHANNEL_SECRET_NAME),
};

/** A path or query may hold a token, so only the host is logged. */
function describeChannel({ kind, url, secretName }: Channel): object {
  return { kind, host: url && new URL(url).host, secretName };
}

/** For those below an owner: the URL may hold a token, and a receiver may say anything. */
function withoutPrivate({ url, lastTest, ...channel }: StoredChannel): StoredChannel {
  return { ...channel, url: url && new URL(url).origin, lastTest: lastTest && { ...lastTest, reason: null } };
}

function channelAmong(channels: StoredChannel[], id: string): StoredChannel {
  const channel = channels.find((candidate) => candidate.id === id);
  if (!channel) throw new Refused("not_found", "That channel does not exist, or was removed.");
  return channel;
}

async function findChannel(services: Services, actor: MemberActor, id: string): Promise<StoredChannel> {
  return channelAmong(await services.ledger.run(listChannels(actor.workspace.id)), id);
}

function duplicateOf(services: Services, channel: Channel, channels: Channel[]): Channel | undefined {
  return channels.find((other) => other.id !== channel.id && isSameDestination(services, channel, other));
}

export interface ChannelView {
  channel: StoredChannel;
  recent: Notification[];
  /** A secret can be changed or deleted after its channel was checked. */
  warning: string | null;
}

export const getChannels = readOperation({
  allow: ["viewer"],
  input: {},
  async run(services, { workspace, role }): Promise<ChannelView[]> {
    const channels = await services.ledger.run(listChannels(workspace.id));
    const recent = await services.ledger.batch(
      channels.map(({ id }) => listNotifications(id, services.now(), RECENT_NOTIFICATIONS)),
    );
    return channels.map((channel, index) => {
      const duplicate = duplicateOf(services, channel, channels);
      return {
        channel: hasRole(role, "owner") ? channel : withoutPrivate(channel),
        recent: recent[index] ?? [],
        warning: duplicate ? `It posts to the same place as “${duplicate.name}”.` : secretProblem(services, channel),
      };
    });
  },
});

const refuseSecret = (problem: string): Refused => new Refused("invalid_request", problem, { field: "secretName" });
const ONE_SECRET_EACH = "Each channel needs its own incoming webhook, in a secret of its own.";

async function checkDestination(services: Services, channel: Channel, channels: Channel[]): Promise<void> {
  const { kind, url, secretName } = channel;
  const { hasUrl, form } = CHANNEL_KINDS[kind];
  if (hasUrl && url === null) throw invalid("url", URL_ERROR);
  if (!hasUrl && url !== null)
    throw invalid("url", `is ${form.label}'s secret, so it belongs in the Worker secret and not here.`);
  const problem = secretProblem(services, channel);
  if (problem) throw refuseSecret(problem);

  const duplicate = duplicateOf(services, channel, channels);
  if (duplicate && hasUrl) throw invalid("url", `already gets every notification, as “${duplicate.name}”.`);
  if (duplicate) throw refuseSecret(`${secretName} holds the address of “${duplicate.name}”. ${ONE_SECRET_EACH}`);
  if (hasUrl) return;

  // Workspaces may share a channel. The same name shows that this is meant.
  const elsewhere = await services.ledger.run(listChannelsElsewhere(channel.workspaceId));
  const sharers = elsewhere.filter((other) => isSameDestination(services, channel, other.channel));
  const [first] = sharers;
  if (first && !sharers.some((other) => other.channel.name === channel.name)) {
    throw refuseSecret(
      `${secretName} holds the address of “${first.channel.name}” in ${first.workspace}. To share that channel, give it the same name here. ${ONE_SECRET_EACH}`,
    );
  }
}

export const addChannel = operation({
  allow: ["owner"],
  input: { kind: fields.choice(KIND_NAMES), ...editable, once },
  async run(services, actor, input): Promise<void> {
    const { kind, name, url = null, secretName } = input;
    const id = idOnce("ntg", actor.email, input);
    const channel = { id, workspaceId: actor.workspace.id, kind, name, url, secretName };
    const channels = await services.ledger.run(listChannels(actor.workspace.id));
    if (channels.some((other) => other.id === id)) return;
    ensureRoom(channels, MAX_CHANNELS, "channels");
    ensureNameIsFree(channels, name, "a channel");
    await checkDestination(services, channel, channels);
    await commitChange(services, actor, {
      action: { code: "channel_edited", edit: "added", channelId: channel.id, name },
      after: describeChannel(channel),
      writes: [["insertChannel", channel]],
    });
  },
});

/** Notifications that are still waiting go to the new URL at their next try. */
export const changeChannel = operation({
  allow: ["owner"],
  input: { channelId, ...editable },
  async run(services, actor, { channelId, name, url = null, secretName }): Promise<void> {
    const channels = await services.ledger.run(listChannels(actor.workspace.id));
    const before = channelAmong(channels, channelId);
    const after = { ...before, name, url, secretName };
    const hasMoved = url !== before.url || secretName !== before.secretName;
    ensureNameIsFree(
      channels.filter(({ id }) => id !== channelId),
      name,
      "a channel",
      before.name,
    );
    if (hasMoved) await checkDestination(services, after, channels);
    await commitChange(services, actor, {
      action:
        url === before.url
          ? { code: "channel_edited", edit: "changed", channelId: before.id, name: before.name }
          : { code: "channel_address_changed", channelId: before.id, name: before.name },
      before: { name: before.name, ...describeChannel(before) },
      after: { name, ...describeChannel(after) },
      changesNothing: !hasMoved && name === before.name,
      writes: [
        ["updateChannel", channelId, { name, url, secretName, ...(hasMoved && { lastTest: null }) }],
        ...(hasMoved ? [["clearChannelFailure", { targetId: channelId }] satisfies Write] : []),
      ],
    });
  },
});

export const removeChannel = operation({
  allow: ["owner"],
  input: { channelId },
  async run(services, actor, input): Promise<void> {
    const channel = await findChannel(services, actor, input.channelId);
    await commitChange(services, actor, {
      action: { code: "channel_edited", edit: "removed", channelId: channel.id, name: channel.name },
      before: describeChannel(channel),
      writes: [
        ["deleteChannel", channel.id],
        ["clearChannelFailure", { targetId: channel.id }],
      ],
    });
  },
});

export function testMessage({ now, settings }: Services, { workspace: { id, mode } }: MemberActor): Message {
  const url = `${settings.publicUrl}/admin/w/${id}/notices`;
  const words = { subject: `[${mode}] This is a test from Refundgate.`, lines: [], url };
  return { id: randomId("msg"), at: now(), words, event: { topic: "test", mode } };
}

export const testChannel = operation({
  allow: ["owner"],
  input: { channelId },
  async run(services, actor, input): Promise<TestResult> {
    const channel = await findChannel(services, actor, input.channelId);
    const { problem, reason } = await send(services, channel, testMessage(services, actor));
    const result = { at: services.now(), problem, reason };
    const writes: Write[] = [["recordTest", pick(channel, ["id", "secretName", "url"]), result]];
    if (problem === null) writes.push(["clearChannelFailure", { targetId: channel.id }]);
    await commitWrites(services, writes);
    return result;
  },
});
