import type { Connection } from "../../core/policy/policy.ts";
import { checkCurrency } from "../../platform/operations/change.ts";
import { connectionOf } from "../../platform/operations/operation.ts";
import type { Marketplace } from "../../providers/provider.ts";
import { providerKind, providerNames } from "../../providers/registry.ts";
import type { FormReader } from "../form-reader.ts";
import type { StoredValues } from "../stale-form.ts";
import { More } from "../ui/blocks.tsx";
import { Choices, Form, Input, Select, Submit } from "../ui/forms.tsx";
import { useVisit } from "../visit.ts";

const SCOPE_WORDS = {
  account: "The whole account",
  recorded: "Only payments that our backend records",
} as const;

function choiceOf({ choices }: Marketplace, connection: Connection | undefined): string | undefined {
  return choices.find(({ terms }) => JSON.stringify(terms) === JSON.stringify(connection?.transferTerms))?.name;
}

/** The fields that can still be changed after a connection is made. */
export function ConnectionFields({ provider, connection }: { provider: string; connection?: Connection }) {
  const kind = providerKind(provider);
  const usualSecret = `PROVIDER_${provider}_${useVisit().actor.workspace.mode}`.toUpperCase();
  return (
    <div class="fields">
      <Input name="name" label="Name" value={connection?.name ?? kind.label} required />
      <Input
        name="secretName"
        label="Name of the Worker secret"
        hint="Its name, never the key itself."
        value={connection?.secretName ?? usualSecret}
        required
      />
      <Input
        name="currencies"
        label="Currencies"
        hint={connection?.scope === "account" && "Adding one loads its payments that were skipped."}
        value={(connection?.currencies ?? kind.currencies ?? ["usd"]).join(", ")}
        required
      />
      {kind.hasMetadata && (
        <Input name="orderIdKey" label="Metadata key of the order id" value={connection?.orderIdKey ?? "order_id"} />
      )}
      {kind.webhooks && connection && (
        <Input name="webhookSecretName" label="Name of the webhook secret" value={connection.webhookSecretName ?? ""} />
      )}
      {kind.marketplace && (
        <Select
          name="transfers"
          label={kind.marketplace.choiceLabel}
          options={kind.marketplace.choices.map(({ name, label }) => [name, label])}
          value={choiceOf(kind.marketplace, connection)}
        />
      )}
    </div>
  );
}

export const storedConnection: StoredValues = ({ actor, params }) => {
  const connection = connectionOf(actor, params.connectionId ?? "");
  const kind = providerKind(connection.provider);
  return {
    name: connection.name,
    secretName: connection.secretName,
    currencies: connection.currencies.join(", "),
    ...(kind.hasMetadata && { orderIdKey: connection.orderIdKey ?? "order_id" }),
    ...(kind.webhooks && { webhookSecretName: connection.webhookSecretName ?? "" }),
    ...(kind.marketplace && { transfers: choiceOf(kind.marketplace, connection) ?? "" }),
  };
};

export const storedScope: StoredValues = ({ actor, params }) => ({
  scope: connectionOf(actor, params.connectionId ?? "").scope,
});

export function readConnectionFields(form: FormReader) {
  const codes = form
    .text("currencies")
    ?.toLowerCase()
    .match(/[^\s,;]+/g);
  for (const code of codes ?? []) checkCurrency("currencies", code);
  return {
    name: form.text("name"),
    secretName: form.text("secretName"),
    webhookSecretName: form.text("webhookSecretName"),
    currencies: codes ?? undefined,
    orderIdKey: form.text("orderIdKey"),
    transfers: form.text("transfers"),
  };
}

export function ScopeChoices({ scope }: { scope?: Connection["scope"] }) {
  const options = Object.entries(SCOPE_WORDS);
  return <Choices name="scope" label="What may agents see?" type="radio" options={options} values={scope && [scope]} />;
}

function NewConnectionForm({ provider, action }: { provider: string; action: string }) {
  const kind = providerKind(provider);
  return (
    <Form action={action}>
      <ol class="steps">
        {kind.secretAdvice.map((advice) => (
          <li>{advice}</li>
        ))}
        <li>
          Store it with <code>npx wrangler secret put NAME</code>, and give that name below.
        </li>
      </ol>
      <div class="fields">
        <Input
          name="accountId"
          label="Account id"
          hint={kind.canVerifyAccount ? "The key is checked against it." : "Any fixed label for the account."}
          required
        />
        {kind.marketplace && <Input name="connectedAccountId" {...kind.marketplace.accountField} />}
      </div>
      <ConnectionFields provider={provider} />
      <ScopeChoices />
      <Submit kind="primary">{`Check and add ${kind.label}`}</Submit>
    </Form>
  );
}

export function NewConnectionForms() {
  const { base } = useVisit();
  return (
    <>
      {providerNames().map((provider) => (
        <More label={`Connect ${providerKind(provider).label}`} action={`${base}/providers/${provider}`}>
          <NewConnectionForm provider={provider} action={`${base}/providers/${provider}`} />
        </More>
      ))}
    </>
  );
}
