import { counted, figure } from "../../../core/english.ts";
import type { Attention } from "../../../features/review/operations/attention.ts";
import type { Trouble } from "../../../features/review/queries/attention.ts";

export const TROUBLE_WORDS: Record<Trouble, { label: string; hint: string }> = {
  unknown: {
    label: "Outcome unknown",
    hint: "The provider gave no certain answer. Do not refund these another way until they are settled.",
  },
  disputed: {
    label: "Disputed after a refund",
    hint: "These could cost you twice. Each stays here until someone marks it as seen.",
  },
  changed: {
    label: "Changed afterwards",
    hint: "The provider changed the outcome after it was recorded. Each stays here until someone marks it as seen.",
  },
  failed: {
    label: "Failed",
    hint: "These were approved, but moved no money. Each stays here until someone marks it as seen.",
  },
  follow_up: {
    label: "Follow-up failed",
    hint: "A cancellation or a credit note must be finished at the provider. Each stays here until someone marks it as seen.",
  },
  held: {
    label: "Held up",
    hint: "Approved, and not sent yet. Each is tried again, and goes back for review 24 hours after its approval.",
  },
  paused: {
    label: "Held by the pause",
    hint: "Approved, and waiting for sending to be resumed. Each goes back for review 24 hours after its approval.",
  },
  customer: {
    label: "Waiting for the customer",
    hint: "The provider has e-mailed these customers for their bank details. Remind them to answer, or the refund fails.",
  },
};

export function withCount(label: string, count: number): string {
  return `${label} (${figure(count)})`;
}

export function refundCount(count: number): string {
  return counted(count, "refund");
}

export function attentionTitle(attention: Attention, troubledConnections: number): string {
  return withCount(
    "Needs attention",
    attention.reduce((sum, { count }) => sum + count, troubledConnections),
  );
}
