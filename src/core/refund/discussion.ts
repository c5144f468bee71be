/** What is said about a request: reviewers' questions, agents' notes and staff comments. None of it changes the terms. */
import type { Refund, RefundEvent, Status } from "./refund.ts";

export const MAX_MESSAGE_LENGTH = 500;
/** Of each type, on one refund. The first keeps one author from using up the second. */
export const MAX_MESSAGES_PER_AUTHOR = 10;
export const MAX_MESSAGES = 40;

export type MessageType = "question_asked" | "note_added" | "commented";

/** What decisions need to know. The messages themselves are in the refund's events. */
export interface Discussion {
  messages: { type: MessageType; author: string; fingerprint: string }[];
  /** Counts the messages written while the request awaited approval. */
  revision: number;
  /** The latest one. */
  question?: { text: string; isAnswered: boolean };
}

export const NO_DISCUSSION: Discussion = { messages: [], revision: 0 };

type Discussed = Pick<Refund, "review" | "status">;

export function openQuestion(refund: Discussed, status: Status = refund.status): string | undefined {
  const question = refund.review.discussion?.question;
  return status === "awaiting_approval" && question && !question.isAnswered ? question.text : undefined;
}

export function countMessages({ review }: Discussed, type: MessageType): number {
  return review.discussion?.messages.filter((message) => message.type === type).length ?? 0;
}

/** The digest that a page or a bulk draft carries. A vote is bound to the facts alone, so a message lapses none. */
export function withRevision(factsDigest: string, refund: Discussed | null): string {
  const revision = refund?.review.discussion?.revision;
  return revision ? `${factsDigest}.${revision}` : factsDigest;
}

/** Whether a message was written after the page or bulk draft with this digest was made. */
export function hasMessageSince(digest: string, refund: Discussed): boolean {
  const [factsDigest = ""] = digest.split(".");
  return digest !== withRevision(factsDigest, refund);
}

export function isMessage({ type }: Pick<RefundEvent, "type">): boolean {
  return type === "question_asked" || type === "note_added" || type === "commented";
}
