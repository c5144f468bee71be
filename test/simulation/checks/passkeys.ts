/**
 * P13: where passkeys are required, a person's call changes nothing without an assertion, or with one that another
 * call has used. The calls carry assertions that count as verified: test/workerd/passkeys.test.ts checks the signatures.
 */
import { DAY_MS, MINUTE_MS } from "../../../src/core/time/calendar.ts";
import { addComment, askQuestion } from "../../../src/features/refunds/operations/notes.ts";
import { cancelRefund } from "../../../src/features/refunds/operations/refunds.ts";
import { confirmBulk, draftBulk } from "../../../src/features/review/operations/bulk.ts";
import { pause } from "../../../src/features/review/operations/pause.ts";
import { checkRefund, rejectRefund } from "../../../src/features/review/operations/review.ts";
import { revokeKey, setAgentDisabled } from "../../../src/features/workspaces/operations/agents.ts";
import { OWNER } from "../../support/world.ts";
import type { ChaoticWorld } from "../chaotic-world.ts";

const isExempt = (operation, input) =>
  [pause, rejectRefund, cancelRefund, revokeKey, checkRefund, draftBulk, askQuestion, addComment].includes(operation) ||
  (operation === setAgentDisabled && input.disabled) ||
  (operation === confirmBulk && input.verb === "reject");

/** Services that report each change which is made through them. */
function watching(services, onChange: () => void) {
  const journal = () => ({
    ...Object.fromEntries(
      ["verify", "check", "position", "status"].map((name) => [
        name,
        (...values) => services.journal()[name](...values),
      ]),
    ),
    async commit(proposal) {
      const verdict = await services.journal().commit(proposal);
      // Reading a receipt may record the key that signed it.
      if (verdict.outcome === "committed" && proposal.writes.some(([name]) => name !== "rememberKey")) onChange();
      return verdict;
    },
  });
  const refundObject = (id) => ({
    async execute(call) {
      const reply = await services.refundObject(id).execute(call);
      if (call.caller && reply.changed) onChange();
      return reply;
    },
  });
  return { ...services, journal, refundObject };
}

export class PasskeyChecks {
  readonly #world: ChaoticWorld;
  /** By nonce, the call that changed something with it. */
  readonly #spentBy = new Map<string, string>();
  readonly #issuedAt = new Map<string, number>();
  #calls = 0;

  constructor(world: ChaoticWorld) {
    this.#world = world;
    world.vars.REQUIRE_PASSKEYS = "all";
    for (const email of new Set([OWNER, ...world.shops.flatMap(({ admin, approvers }) => [admin, ...approvers])])) {
      world.database.all(
        `insert into passkeys (fingerprint, email, name, credential_id, public_key, hostname, created_at, confirmed_at)
         values (?, ?, 'Phone', '', '', 'refunds.example', 0, 0)`,
        ...[email, email],
      );
    }
  }

  /** Mostly a fresh one. Sometimes none, a spent one, or that of a call which may still be under way. */
  #nonceFor(call: number) {
    const world = this.#world;
    const draw = world.chaotic ? world.random() : 1;
    if (draw < 0.06) return undefined;
    const isUnexpired = (nonce: string) => world.now < this.#issuedAt.get(nonce) + 5 * MINUTE_MS;
    const reused = draw < 0.15 && world.pick([...this.#spentBy.keys(), String(call - 1)].filter(isUnexpired));
    if (!reused) this.#issuedAt.set(String(call), world.now);
    return reused || String(call);
  }

  /** The operation, as a person's browser calls it. */
  signing(operation) {
    return async (services, actor, input) => {
      if (isExempt(operation, input)) return operation(services, actor, input);
      const { checker, now } = this.#world;
      const useId = String(++this.#calls);
      const nonce = this.#nonceFor(this.#calls);
      const onChange = () => {
        checker.expect(nonce, "P13: a change was made with no passkey");
        // A damaged ledger may have lost the nonce. It is also forgotten after a day, which no real call outlasts.
        const mayBeForgotten = checker.disaster || this.#world.now > this.#issuedAt.get(nonce) + DAY_MS;
        const isFirstUse = (this.#spentBy.get(nonce) ?? useId) === useId;
        checker.expect(!nonce || isFirstUse || mayBeForgotten, "P13: one assertion made two changes");
        if (nonce) this.#spentBy.set(nonce, useId);
        checker.count("signed");
      };
      const passkey = nonce && { fingerprint: actor.email, nonce, useId, at: now };
      return operation(watching(services, onChange), { ...actor, passkey }, input).catch((error) => {
        if (error.refusal?.needsPasskey) checker.count("refused as unsigned");
        if (error.message.includes("used already")) checker.count("refused as replayed");
        throw error;
      });
    };
  }
}
