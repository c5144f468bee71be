import { type Gap, gapsOf, lackingSecondApprover } from "../../../core/policy/readiness.ts";
import { readOperation } from "../../../platform/operations/operation.ts";
import { secretProblem } from "../../payments/connect.ts";
import { whyNotWorking } from "../../payments/health.ts";
import { listPaidCurrencies } from "../queries/readiness.ts";
import { getPasskeyStatuses } from "./passkeys.ts";
import { getSetup, type Setup } from "./workspaces.ts";

export interface Readiness extends Setup {
  gaps: Gap[];
  /** Null where no passkey is needed. */
  passkeyHolders: string[] | null;
  /** Currencies. */
  lackingSecondApprover: string[];
}

export const getReadiness = readOperation({
  allow: ["viewer"],
  input: {},
  async run(services, actor): Promise<Readiness> {
    const { workspace } = actor;
    const [setup, paid, passkeys] = await Promise.all([
      getSetup(services, actor),
      services.ledger.run(listPaidCurrencies(workspace.id)),
      getPasskeyStatuses(services, actor),
    ]);
    const holders = [...passkeys.byEmail].flatMap(([email, status]) => (status === "active" ? email : []));
    const passkeyHolders = passkeys.areRequired ? holders : null;
    // Archived ones are named only if there is no other.
    const candidates = actor.connections.length > 0 ? actor.connections : actor.archivedConnections;
    const connections = candidates.map((connection) => ({
      ...connection,
      // A secret that was removed is not in the connection's health until something tries to use it.
      whyNotWorking: secretProblem(services, connection) ?? whyNotWorking(connection),
      paidIn: paid.find(({ id }) => id === connection.id)?.paidIn ?? [],
    }));
    const facts = { ...setup, workspace, connections, passkeyHolders, sendsPaused: services.settings.sendsPaused };
    return {
      ...setup,
      passkeyHolders,
      gaps: gapsOf(facts, services.now()),
      lackingSecondApprover: lackingSecondApprover(facts),
    };
  },
});
