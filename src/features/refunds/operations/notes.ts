/** Questions, notes and comments on a refund. */
import { MAX_MESSAGE_LENGTH, type MessageType } from "../../../core/refund/discussion.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { type Actor, operation } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import type { Outcome } from "../../../platform/refund-object.ts";
import type { Services } from "../../../platform/services.ts";
import { refundView } from "../views.ts";
import { command, refundId } from "./refunds.ts";

const message = fields.text(MAX_MESSAGE_LENGTH);

function add(services: Services, actor: Actor, id: string, messageType: MessageType, text: string): Promise<Outcome> {
  const author = actor.kind === "member" ? actor.email : actor.agent.id;
  return command(services, actor, id, { type: "add_message", messageType, author, text });
}

export const addRefundNote = operation({
  allow: ["agent"],
  input: { id: refundId, note: message.describe("An answer to the reviewer's question, or news for the reviewer.") },
  async run(services, actor, { id, note }): Promise<Wire.Refund> {
    // The answer needs it, and a missing setting must refuse before anything is stored.
    services.settings.origin("PUBLIC_URL");
    const outcome = await add(services, actor, id, "note_added", note);
    const view = refundView(services, actor, outcome);
    const result = outcome.changed ? "The note was added." : "You had added this very note before, so nothing changed.";
    const isForAnother = view.question !== undefined && outcome.refund.agentId !== actor.agent.id;
    const advice = isForAnother ? "The question stays open for the agent that made the request." : view.nextStep;
    return { ...view, nextStep: `${result} ${advice}` };
  },
});

export const askQuestion = operation({
  allow: ["approver"],
  exemption: () => "ask",
  input: { id: refundId, question: message },
  run: (services, actor, { id, question }) => add(services, actor, id, "question_asked", question),
});

export const addComment = operation({
  allow: ["approver"],
  exemption: () => "comment",
  input: { id: refundId, comment: message },
  run: (services, actor, { id, comment }) => add(services, actor, id, "commented", comment),
});
