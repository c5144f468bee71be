/** A member's own e-mail, and whether anyone at all would hear of a request. */
import * as z from "zod";
import { hasRole } from "../../../core/policy/policy.ts";
import { Refused } from "../../../core/refusal.ts";
import { commitWrites } from "../../../platform/journal/commit.ts";
import { commitChange } from "../../../platform/operations/change.ts";
import { operation, readOperation } from "../../../platform/operations/operation.ts";
import { mailboxIdOf, whyNoEmail } from "../channels/email.ts";
import { secretProblem, send } from "../channels/registry.ts";
import { findChannelFailure, listEmailOptOuts, listFailingChannels } from "../queries/recipients.ts";
import { findRecipients } from "../recipients.ts";
import { testMessage } from "./channels.ts";

export interface OwnEmail {
  whyUnavailable: string | null;
  isOn: boolean;
  /** Why the last message to them was not sent. */
  problem: string | null;
}

export const getOwnEmail = readOperation({
  allow: ["viewer"],
  input: {},
  async run(services, { workspace, email }): Promise<OwnEmail> {
    const [optOuts, failure] = await services.ledger.batch([
      listEmailOptOuts(workspace.id),
      findChannelFailure(mailboxIdOf(email)),
    ]);
    return { whyUnavailable: whyNoEmail(services), isOn: !optOuts.includes(email), problem: failure?.problem ?? null };
  },
});

/** It needs a passkey, or an agent in the browser could keep its person from hearing what it does. */
export const switchOwnEmail = operation({
  allow: ["viewer"],
  input: { turn: z.enum(["on", "off"], { error: "must be on or off." }) },
  async run(services, actor, { turn }): Promise<void> {
    const { workspace, email } = actor;
    const wasOff = (await services.ledger.run(listEmailOptOuts(workspace.id))).includes(email);
    await commitChange(services, actor, {
      action: { code: "own_email_switched", turn },
      changesNothing: wasOff === (turn === "off"),
      writes: [["setEmailOptOut", workspace.id, email, turn === "off"]],
    });
  },
});

/** Gives why it was not sent, or null. */
export const testOwnEmail = operation({
  allow: ["viewer"],
  input: {},
  async run(services, actor): Promise<string | null> {
    const whyUnavailable = whyNoEmail(services);
    if (whyUnavailable) throw new Refused("wrong_status", whyUnavailable);
    const { problem } = await send(services, { kind: "email", address: actor.email }, testMessage(services, actor));
    const targetId = mailboxIdOf(actor.email);
    await commitWrites(services, [
      problem === null
        ? ["clearChannelFailure", { targetId }]
        : [
            "recordChannelFailure",
            { targetId, recipient: actor.email, since: services.now(), problem, isLasting: true },
          ],
    ]);
    return problem;
  },
});

/** Who would be told of a new request. Whatever is failing or lacks its secret is left out. */
export interface Listeners {
  channelNames: string[];
  approversByEmail: number;
}

export const getListeners = readOperation({
  allow: ["viewer"],
  input: {},
  async run(services, { workspace }): Promise<Listeners> {
    const [{ channels, people }, failing] = await Promise.all([
      findRecipients(services, workspace.id),
      services.ledger.run(listFailingChannels(workspace.id, services.settings)),
    ]);
    const working = channels.filter(
      (channel) => secretProblem(services, channel) === null && !failing.some(({ id }) => id === channel.id),
    );
    const unreached = failing.flatMap(({ recipients }) => recipients);
    const mailed = people.filter(
      ({ email, role, hasEmailOff }) => hasRole(role, "approver") && !hasEmailOff && !unreached.includes(email),
    );
    return {
      channelNames: working.map(({ name }) => name),
      approversByEmail: whyNoEmail(services) === null ? mailed.length : 0,
    };
  },
});
