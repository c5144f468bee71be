/** What every way of sending a notification offers. `registry.ts` lists them. */
import type { Channel, Snapshot, TestResult, Topic } from "../../../core/notifications.ts";
import type { Mode } from "../../../core/policy/policy.ts";
import type { Services } from "../../../platform/services.ts";

/** Plain text for a person. It can link to the console, but nothing in it can approve. */
export interface Words {
  subject: string;
  lines: string[];
  url: string;
}

export interface Message {
  /** The same at every try. */
  id: string;
  at: number;
  words: Words;
  /** The facts behind the words, for a system. */
  event?: { topic: "test"; mode: Mode } | { topic: Topic; snapshot: Snapshot };
}

export interface Attempt extends Omit<TestResult, "at"> {
  /** After a failure. Without it, the usual schedule applies. */
  retry?: { mostTries?: number; leastWaitMs?: number };
}

export interface Sender<Destination> {
  /** One try. It does not throw, and its `problem` quotes no secret, e-mail address or answer. */
  send(services: Services, to: Destination, message: Message): Promise<Attempt>;
}

/** A kind that an owner adds in the console. */
export interface ChannelKind extends Sender<Channel> {
  /** People get alerts. Systems get every change of a refund's status. */
  isFor: "people" | "systems";
  /** False where the secret is itself the URL. */
  hasUrl: boolean;
  /** Continues a sentence that begins with the secret's name. */
  checkSecret(secret: string): string | null;
  /** Equal for two channels that would post the same messages to the same place. */
  destination(url: URL, secret: string): string;
  form: Record<"label" | "add" | "submit" | "name" | "example" | "secret" | "holds" | "usualSecret", string>;
}
