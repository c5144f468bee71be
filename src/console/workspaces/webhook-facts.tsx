import { webhookPath } from "../../core/paths.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { providerSecret } from "../../features/payments/connect.ts";
import { type WebhookState, webhookState } from "../../features/payments/health.ts";
import { providerKind } from "../../providers/registry.ts";
import { Badge, Banner, Facts, More, type Tone } from "../ui/blocks.tsx";
import { Time } from "../ui/text.tsx";
import { useVisit } from "../visit.ts";

const SECRET_LOOKS: Record<WebhookState, [Tone, string]> = {
  unproven: ["plain", "Set, not yet proven"],
  refused: ["bad", "Does not match"],
  working: ["good", "Set"],
  questioned: ["plain", "Set"],
};

export function WebhookFacts({ connection }: { connection: Connection }) {
  const { services } = useVisit();
  const { id, provider, webhookSecretName, lastWebhookAt, webhookRefusedAt } = connection;
  const { label, webhooks } = providerKind(provider);
  const state = webhookState(connection);
  const isSet = providerSecret(services, webhookSecretName) !== null;
  const [tone, words] = isSet ? SECRET_LOOKS[state] : (["warn", "Not set"] as const);
  const refusedAt = webhookRefusedAt !== null && <Time at={webhookRefusedAt} />;
  const advice = `Copy this endpoint's signing secret from ${label} into the Worker secret below.`;
  return (
    <>
      {state === "refused" && (
        <Banner tone="bad">
          <span>
            Events arrive and are refused, most recently about {refusedAt}. {advice} This stays until an event is
            accepted. Refunds still go through, but news of them is slower.
          </span>
        </Banner>
      )}
      <Facts
        rows={[
          ["URL", <code>{services.settings.publicUrl + webhookPath(id)}</code>],
          [
            "Signing secret",
            [<code>{`npx wrangler secret put ${webhookSecretName}`}</code>, " ", <Badge tone={tone}>{words}</Badge>],
          ],
          [
            "Last signed event",
            lastWebhookAt === null
              ? state === "unproven" && "None yet, or none since one was missed. Make a payment to send one."
              : ["About ", <Time at={lastWebhookAt} />],
          ],
          [
            "Since then",
            state === "questioned" && [
              "An event arrived and was refused, about ",
              refusedAt,
              `. Anyone can post to this URL, so it matters only if the signing secret has changed here or at ${label}.`,
            ],
          ],
        ]}
      />
      <More label="Which events to send">
        <p>
          Choose snapshot events, of these types: <code>{webhooks?.eventTypes.join(", ")}</code>
        </p>
      </More>
    </>
  );
}
