/** An owner's choice of what may follow a refund on a connection. */
import { CREDIT_NOTE_MODES } from "../../../core/policy/policy.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { commitChange } from "../../../platform/operations/change.ts";
import * as fields from "../../../platform/operations/fields.ts";
import { connectionOf, invalid, operation } from "../../../platform/operations/operation.ts";
import { providerKind } from "../../../providers/registry.ts";
import { withGrantedPermissions } from "../../payments/connect.ts";

/** Turning one off asks the provider nothing, so that it works while the key is failing. */
export const saveFollowUps = operation({
  allow: ["owner"],
  input: {
    connectionId: fields.text(60),
    cancellation: fields.choice(["off", "on"]),
    creditNotes: fields.choice(["off", ...CREDIT_NOTE_MODES]),
  },
  async run(services, actor, input): Promise<void> {
    const connection = connectionOf(actor, input.connectionId);
    const { label, followUpPermissions } = providerKind(connection.provider);
    const before = pick(connection, ["cancelsSubscriptions", "creditNotes"]);
    const after = {
      cancelsSubscriptions: input.cancellation === "on",
      creditNotes: input.creditNotes === "off" ? null : input.creditNotes,
    };
    const turnedOn = [
      ...(after.cancelsSubscriptions && !before.cancelsSubscriptions ? (["cancellation"] as const) : []),
      ...(after.creditNotes && !before.creditNotes ? (["creditNotes"] as const) : []),
    ];
    const { missingPermissions } =
      turnedOn.length > 0 ? await withGrantedPermissions(services, connection) : connection;
    for (const field of turnedOn) {
      if (!followUpPermissions) throw invalid(field, `does not apply to ${label}.`);
      const missing = followUpPermissions[field].filter((name) => missingPermissions.includes(name));
      if (missing.length > 0)
        throw invalid(field, `needs a key with access to ${missing.join(", ")}. Nothing was saved.`);
    }
    await commitChange(services, actor, {
      action: { code: "follow_ups_changed", connectionId: connection.id, name: connection.name },
      before,
      after,
      writes: [["updateConnection", connection.id, after]],
    });
  },
});
