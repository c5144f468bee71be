import type { Connection } from "../../core/policy/policy.ts";
import { DEFAULT_IMPORT_DAYS } from "../../features/workspaces/operations/connections.ts";
import { checkCurrency } from "../../platform/operations/change.ts";
import { connectionOf } from "../../platform/operations/operation.ts";
import type { Marketplace } from "../../providers/provider.ts";
import { providerKind, providerNames } from "../../providers/registry.ts";
import type { FormReader } from "../form-reader.ts";
import type { StoredValues } from "../stale-form.ts";
import { More } from "../ui/blocks.tsx";
import { Choices, Form, Input, type Option, Select, Submit } from "../ui/forms.tsx";
import { useVisit } from "../visit.ts";

const SCOPE_WORDS = {
  account: "The whole account",
  recorded: "Only payments that your backend records",
} as const;

function choiceOf({ choices }: Marketplace, connection: Connection | undefined): string | undefined {
  return choices.find(({ terms }) => JSON.stringify(terms) === JSON.stringify(connection?.transferTerms))?.name;
}

const IMPORT_CHOICES: Option[] = [
  ["30", "The last 30 days"],
  ["90", "The last 90 days"],
  ["365", "The last year"],
  ["0", "None: only new payments"],
];

interface FieldsProps {
  provider: string;
  connection?: Connection;
}

function SecretInput({ provider, connection }: FieldsProps) {
  const usualSecret = `PROVIDER_${provider}_${useVisit().actor.workspace.mode}`.toUpperCase();
  const name = connection?.secretName ?? usualSecret;
  return (
    <Input
      name="secretName"
      label="Name of the Worker secret"
      hint={["Its name, never the key itself. Store the key with ", <code>{`npx wrangler secret put ${name}`}</code>]}
      value={name}
      required
    />
  );
}

function CurrenciesInput({ provider, connection }: FieldsProps) {
  return (
    <Input
      name="currencies"
      label="Currencies"
      hint={connection?.scope === "account" && "Adding one imports its payments that were skipped."}
      value={(connection?.currencies ?? providerKind(provider).currencies ?? ["usd"]).join(", ")}
      required
    />
  );
}

/** Those whose defaults suit most shops. */
function OtherFields({ provider, connection }: FieldsProps) {
  const kind = providerKind(provider);
  return (
    <>
      <Input name="name" label="Name" value={connection?.name ?? kind.label} required />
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
    </>
  );
}

export function KeyAdvice({ provider }: { provider: string }) {
  return (
    <More label="What the key needs">
      <ul class="steps">
        {providerKind(provider).secretAdvice.map((advice) => (
          <li>{advice}</li>
        ))}
      </ul>
    </More>
  );
}

/** The fields that can still be changed after a connection is made. */
export function ConnectionFields(props: FieldsProps) {
  return (
    <div class="fields">
      <OtherFields {...props} />
      <CurrenciesInput {...props} />
      <SecretInput {...props} />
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
      <SecretInput provider={provider} />
      <KeyAdvice provider={provider} />
      {!kind.canVerifyAccount && (
        <Input name="accountId" label="Account id" hint="Any fixed label for the account." required />
      )}
      <ScopeChoices />
      <div class="fields">
        <CurrenciesInput provider={provider} />
        <Select
          name="importDays"
          label="Import history"
          hint="Only if agents see the whole account."
          options={IMPORT_CHOICES}
          value={String(DEFAULT_IMPORT_DAYS)}
        />
      </div>
      <More label="More options" action={action}>
        <div class="fields">
          <OtherFields provider={provider} />
          {kind.canVerifyAccount && (
            <Input
              name="accountId"
              label="Account id"
              hint="Read from the key. If you give one, the key must match it."
            />
          )}
          {kind.marketplace && <Input name="connectedAccountId" {...kind.marketplace.accountField} />}
        </div>
      </More>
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
