/**
 * An event, a vote or an audit line names who acted by one string: a member's e-mail address, an agent's id or
 * `SYSTEM_ACTOR`.
 */

/** What the audit log names as the actor when nobody asked for the change. */
export const SYSTEM_ACTOR = "Refundgate";

/** Every e-mail address has it, and no other actor does. The index `events_by_person` is built on it. */
export const PERSON_MARK = "@";

export function isPerson(actor: string): boolean {
  return actor.includes(PERSON_MARK);
}
