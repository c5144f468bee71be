/** The `/_sandbox/` routes, by which a developer scripts the stand-in over HTTP. Stripe has no such routes. */
import { scriptFaults } from "./faults.ts";
import type { Incoming } from "./http.ts";
import { errorReply, ok, Refusal, type Reply } from "./replies.ts";
import type { Store } from "./store.ts";
import { WEBHOOK_MODES, type Webhooks } from "./webhooks.ts";

function jsonFields(body: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(body) };
  } catch {
    throw new Refusal(400, { message: "The body must be JSON." });
  }
}

export async function control({ route, body }: Incoming, store: Store, webhooks: Webhooks): Promise<Reply> {
  if (route === "POST /_sandbox/faults") {
    const { paymentId, faults } = jsonFields(body);
    if (typeof paymentId !== "string" || !Array.isArray(faults)) {
      return errorReply(400, { message: "Send a paymentId (pi_ or ch_) and a list of faults." });
    }
    scriptFaults(store, paymentId, faults);
    return ok({ paymentId, faults });
  }
  if (route !== "POST /_sandbox/webhooks") return errorReply(404, { message: `Unrecognized request: ${route}` });
  const asked = jsonFields(body).mode;
  const mode = WEBHOOK_MODES.find((known) => known === asked);
  if (!mode) return errorReply(400, { param: "mode", message: `Choose a mode from: ${WEBHOOK_MODES.join(", ")}.` });
  webhooks.mode = mode;
  return ok({ mode });
}
