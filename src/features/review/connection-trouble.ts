import type { ConnectionProblem } from "../../core/connection-problem.ts";
import type { Connection } from "../../core/policy/policy.ts";
import { lacking, lackOf, whyNotWorking } from "../payments/health.ts";

export interface ConnectionTrouble {
  connection: Connection;
  problem: ConnectionProblem;
  stillSends: boolean;
}

/** The connections that need attention, for the pages and the announcements alike. */
export function connectionTroubles(connections: readonly Connection[]): ConnectionTrouble[] {
  return connections.flatMap((connection): ConnectionTrouble[] => {
    const problem = whyNotWorking(connection);
    if (problem) return [{ connection, problem, stillSends: false }];
    const missing = lacking(connection, "to_save", "advised");
    return missing.length > 0 ? [{ connection, problem: lackOf(missing), stillSends: true }] : [];
  });
}
