import { DurableObject } from "cloudflare:workers";
import type { SendNote } from "../core/refund.ts";
import { type Env, servicesFor } from "../env.ts";
import type { Call, RefundObject, Reply } from "../protocol/refund-object.ts";
import { RefundRunner } from "./runner.ts";

const NOTE_KEY = "sendNote";

/** One per requestKey, named by the refund's id. */
export class RefundRequest extends DurableObject<Env> implements RefundObject {
  readonly #runner: RefundRunner;

  constructor(state: DurableObjectState, env: Env) {
    super(state, env);
    if (state.id.name === undefined) throw new Error("A RefundRequest must be addressed by name");
    this.#runner = new RefundRunner(state.id.name, servicesFor(env, state), {
      get: () => state.storage.kv.get<SendNote>(NOTE_KEY),
      put: (note) => state.storage.kv.put(NOTE_KEY, note),
    });
  }

  execute(call: Call): Promise<Reply> {
    return this.#runner.execute(call);
  }

  waitForChange(version: number, timeoutMs: number): Promise<void> {
    return this.#runner.waitForChange(version, timeoutMs);
  }
}
