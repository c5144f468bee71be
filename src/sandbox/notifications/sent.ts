/** Shared by the receiver in Node and its page in workerd. */
export const NOTIFICATIONS_KEPT = 100;

export interface Mail {
  from: { name: string; email: string };
  to: string;
  subject: string;
  text: string;
}

export interface SentNotification {
  at: number;
  kind: "slack" | "webhook" | "email";
  /** For an e-mail, its recipient. */
  url: string;
  /** The three that a handler needs to check the signature. */
  signatureHeaders: [name: string, value: string][];
  body: string;
  /** Null while the handler has not answered. */
  answer: { status: number; text: string; by: "sandbox" | "handler" } | null;
}
