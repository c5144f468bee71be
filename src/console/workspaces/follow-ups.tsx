/** A connection's two switches for what follows a refund. */
import type { Connection } from "../../core/policy/policy.ts";
import { connectionOf } from "../../platform/operations/operation.ts";
import { providerKind } from "../../providers/registry.ts";
import type { StoredValues } from "../stale-form.ts";
import { Card } from "../ui/blocks.tsx";
import { Form, Select, Submit } from "../ui/forms.tsx";

function valuesOf({ cancelsSubscriptions, creditNotes }: Connection) {
  return { cancellation: cancelsSubscriptions ? "on" : "off", creditNotes: creditNotes ?? "off" };
}

export const storedFollowUps: StoredValues = ({ actor, params }) =>
  valuesOf(connectionOf(actor, params.connectionId ?? ""));

export function FollowUpsCard({ connection, path }: { connection: Connection; path: string }) {
  const { label, followUpPermissions } = providerKind(connection.provider);
  if (!followUpPermissions) return null;
  const { cancellation, creditNotes } = valuesOf(connection);
  return (
    <Card title="After a refund" hint="Neither moves money. Refundgate cannot undo either.">
      <Form action={`${path}/follow-ups`} least="owner">
        <Select
          name="cancellation"
          label="Cancel subscriptions"
          hint={`A person approves each one with its refund. The key needs write access to ${followUpPermissions.cancellation[0]}.`}
          options={[
            ["off", "Off"],
            ["on", "On, when a request asks for it"],
          ]}
          value={cancellation}
        />
        <Select
          name="creditNotes"
          label="Issue credit notes"
          hint={`For each refund of an invoice that succeeds from now on. The key needs write access to ${followUpPermissions.creditNotes[0]}.`}
          options={[
            ["off", "Off"],
            ["silent", "On, with no e-mail"],
            ["emailed", `On, and ${label} e-mails the customer`],
          ]}
          value={creditNotes}
        />
        <Submit>Save follow-ups</Submit>
      </Form>
    </Card>
  );
}
