import { formatMoney } from "../../../core/money/money.ts";
import { resetsAt, roomMinor } from "../../../core/policy/limits.ts";
import type { LimitUse } from "../../../core/policy/policy.ts";
import { isoTime } from "../../../core/time/calendar.ts";
import { pick } from "../../../platform/database/fragments.ts";
import { listLimits } from "../../../platform/database/usage.ts";
import { readOperation, scopeOf } from "../../../platform/operations/operation.ts";
import type * as Wire from "../../../platform/operations/wire.ts";
import { whyNotWorking } from "../../payments/health.ts";

function limitView(limit: LimitUse, timeZone: string, now: number): Wire.Whoami["limits"][number] {
  const reset = resetsAt(limit, timeZone, now);
  const sharedBy = limit.connectionId ? "connection" : "workspace";
  return {
    currency: limit.currency,
    period: limit.period,
    scope: limit.agentId ? "agent" : sharedBy,
    connectionId: limit.connectionId ?? undefined,
    amountMinor: limit.amountMinor,
    remainingMinor: roomMinor(limit),
    remainingDisplay: formatMoney(roomMinor(limit), limit.currency),
    resetsAt: reset === null ? undefined : isoTime(reset),
  };
}

export const whoami = readOperation({
  allow: ["agent", "recorder"],
  input: {},
  async run(services, actor): Promise<Wire.Whoami> {
    const { workspace, agent, connections } = actor;
    const now = services.now();
    const limits =
      agent.kind === "agent" && !actor.customer ? await services.ledger.run(listLimits(workspace, now)) : [];
    const coversAgent = ({ agentId, connectionId }: LimitUse): boolean =>
      (agentId ?? agent.id) === agent.id &&
      (connectionId === null || scopeOf(actor).connectionIds.includes(connectionId));
    return {
      workspace: { id: workspace.id, name: workspace.name },
      mode: workspace.mode,
      timeZone: workspace.timeZone,
      paused: workspace.pausedBy !== null || services.settings.sendsPaused,
      agent: { id: agent.id, name: agent.name, kind: agent.kind, faces: agent.faces },
      connections: connections.map((connection) => ({
        ...pick(connection, ["id", "name", "provider", "currencies"]),
        working: whyNotWorking(connection) === null,
      })),
      limits: limits.filter(coversAgent).map((limit) => limitView(limit, workspace.timeZone, now)),
    };
  },
});
