import { importsWholeAccount } from "../../../core/policy/policy.ts";
import { type Gap, gapsOf, type HistoryImport, lackingSecondApprover } from "../../../core/policy/readiness.ts";
import { listJobs } from "../../../platform/jobs/queries.ts";
import { readOperation } from "../../../platform/operations/operation.ts";
import { secretProblem } from "../../payments/connect.ts";
import { whyNotWorking } from "../../payments/health.ts";
import { listPaidCurrencies } from "../queries/readiness.ts";
import { getPasskeyStatuses } from "./passkeys.ts";
import { getSetup, type Setup } from "./workspaces.ts";

export interface Readiness extends Setup {
  gaps: Gap[];
  /** Of each connection that takes a whole account. */
  histories: { id: string; name: string; history: HistoryImport }[];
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
    const [setup, [paid, jobs], passkeys] = await Promise.all([
      getSetup(services, actor),
      services.ledger.batch([listPaidCurrencies(workspace.id), listJobs(actor.connections.map(({ id }) => id))]),
      getPasskeyStatuses(services, actor),
    ]);
    const holders = [...passkeys.byEmail].flatMap(([email, status]) => (status === "active" ? email : []));
    const passkeyHolders = passkeys.areRequired ? holders : null;
    const historyOf = (id: string): HistoryImport => {
      const job = jobs.find(({ connectionId, kind }) => connectionId === id && kind === "backfill");
      if (!job) return "none";
      return job.dueAt === null ? "finished" : "running";
    };
    // Archived ones are named only if there is no other.
    const candidates = actor.connections.length > 0 ? actor.connections : actor.archivedConnections;
    const connections = candidates.map((connection) => ({
      ...connection,
      // A secret that was removed is not in the connection's health until something tries to use it.
      whyNotWorking: secretProblem(services, connection) ?? whyNotWorking(connection),
      paidIn: paid.find(({ id }) => id === connection.id)?.paidIn ?? [],
      history: historyOf(connection.id),
    }));
    const facts = { ...setup, workspace, connections, passkeyHolders, sendsPaused: services.settings.sendsPaused };
    return {
      ...setup,
      passkeyHolders,
      histories: connections.filter(importsWholeAccount).map(({ id, name, history }) => ({ id, name, history })),
      gaps: gapsOf(facts, services.now()),
      lackingSecondApprover: lackingSecondApprover(facts),
    };
  },
});
