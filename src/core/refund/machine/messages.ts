/** Adding a question, a note or a comment. Each leaves the status, the terms, the votes and the expiry as they are. */
import { digestOf } from "../../ids.ts";
import {
  type Discussion,
  MAX_MESSAGES,
  MAX_MESSAGES_PER_AUTHOR,
  type MessageType,
  NO_DISCUSSION,
  openQuestion,
} from "../discussion.ts";
import type { Happening, Refund } from "../refund.ts";
import { wrongStatus } from "./people.ts";
import { refuse, step, unchanged } from "./step.ts";
import type { Decision, Existing, MessageCommand } from "./types.ts";

function isFull({ messages }: Discussion, type: MessageType, author: string): boolean {
  const ofType = messages.filter((message) => message.type === type);
  const own = ofType.filter((message) => message.author === author);
  return ofType.length >= MAX_MESSAGES || own.length >= MAX_MESSAGES_PER_AUTHOR;
}

/** Another agent's note may be about something else, and must not hide the question from the agent that was asked. */
function isAnswer(refund: Refund, { messageType, author }: MessageCommand): boolean {
  return messageType === "note_added" && author === refund.agentId && openQuestion(refund) !== undefined;
}

function questionAfter(refund: Refund, command: MessageCommand): Discussion["question"] {
  if (command.messageType === "question_asked") return { text: command.text, isAnswered: false };
  const question = refund.review.discussion?.question;
  return question && isAnswer(refund, command) ? { ...question, isAnswered: true } : question;
}

/** Only a question is stored where agents read it. */
function happeningOf({ messageType: type, author: actor, text }: MessageCommand): Happening {
  return type === "question_asked" ? { type, actor, facts: { message: text } } : { type, actor, staffNote: text };
}

export function addMessage(context: Existing, command: MessageCommand, now: number): Decision {
  const { refund } = context;
  const { messageType: type, author, text } = command;
  const before = refund.review.discussion ?? NO_DISCUSSION;
  const isAwaiting = refund.status === "awaiting_approval";
  const fingerprint = digestOf(refund.id, type, author, text);
  const isRepeat = before.messages.some((message) => message.fingerprint === fingerprint);

  if (type === "question_asked") {
    if (!isAwaiting) return wrongStatus(refund, "asked about");
    if (refund.madeBy !== null) return refuse({ reason: "review", problem: "no_agent_to_ask" });
    if (openQuestion(refund) === text) return unchanged(context);
    if (isRepeat) return refuse({ reason: "review", problem: "asked_before" });
  }
  if (isRepeat) return unchanged(context);
  if (type === "note_added" && !isAwaiting) return wrongStatus(refund, "given a note");
  // A question can always be answered. Questions are bounded, so answers are too.
  if (isFull(before, type, author) && !isAnswer(refund, command)) return refuse({ reason: "too_many_notes" });

  const discussion: Discussion = {
    messages: [...before.messages, { type, author, fingerprint }],
    revision: before.revision + (isAwaiting ? 1 : 0),
    question: questionAfter(refund, command),
  };
  const added = step(context, { ...refund, review: { ...refund.review, discussion } }, happeningOf(command), now);
  // A comment on a refund that is under way must not put off its next check.
  return { ...added, refund: { ...added.refund, dueAt: refund.dueAt }, unblocks: null };
}
