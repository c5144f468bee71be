import type { ApiCall, Endpoint } from "./endpoints.ts";
import { scopeName } from "./records.ts";
import { BadParameter, errorReply, KEY_IN_USE, Refusal, type Reply } from "./replies.ts";

const KEY_LIFETIME_MS = 24 * 3_600_000;
const OTHER_PARAMETERS = errorReply(400, {
  type: "idempotency_error",
  message: "This idempotency key was first used with other parameters.",
});

/** Runs each keyed POST once, and answers its repeats from the saved result. */
export class Idempotency {
  readonly #inFlight = new Set<string>();

  /** The key counts as in flight until `finish` has settled. */
  async run(endpoint: Endpoint, call: ApiCall, finish: () => Promise<void> | undefined): Promise<Reply> {
    const { store, idempotencyKey: key } = call;
    if (key && key.length > 255) return errorReply(400, { message: "An idempotency key has at most 255 characters." });
    const slot = key ? `${scopeName(call.scope)}/${key}` : undefined;
    const fingerprint = slot ? `${call.path}?${call.params.fingerprint()}` : "";
    if (slot) {
      if (this.#inFlight.has(slot)) return KEY_IN_USE;
      const saved = store.results.get(slot);
      if (saved && store.now() - saved.at < KEY_LIFETIME_MS) {
        if (saved.fingerprint !== fingerprint) return OTHER_PARAMETERS;
        return call.fault?.onReplay ?? { ...saved.reply, headers: { "Idempotent-Replayed": "true" } };
      }
    }
    const reply = execute(endpoint, call);
    if (slot) store.commit({ kind: "result", slot, result: { fingerprint, at: store.now(), reply } });
    const finishing = finish();
    if (!finishing) return reply;
    if (slot) this.#inFlight.add(slot);
    await finishing.finally(() => slot && this.#inFlight.delete(slot));
    return reply;
  }
}

function execute(endpoint: Endpoint, call: ApiCall): Reply {
  call.params.allowOnly(endpoint.params);
  try {
    return endpoint.run(call);
  } catch (error) {
    if (error instanceof Refusal && !(error instanceof BadParameter)) return error.reply;
    throw error;
  }
}
