import type { Agent } from "../core/policy.ts";
import { type AuditEntry, listAudit } from "../ledger/audit.ts";
import { listAgents } from "../ledger/policy.ts";
import * as fields from "./fields.ts";
import { operation } from "./operation.ts";

const AUDIT_PAGE_SIZE = 50;

export const getAudit = operation({
  allow: ["viewer"],
  input: {
    kind: fields.choice(["change", "refusal"]).optional(),
    cursor: fields.integer(1, Number.MAX_SAFE_INTEGER).optional(),
  },
  async run(
    services,
    { workspace },
    { kind = "change", cursor },
  ): Promise<{ entries: AuditEntry[]; agents: Agent[]; nextCursor?: string }> {
    const [found, agents] = await services.ledger.batch([
      listAudit(workspace.id, kind, cursor, AUDIT_PAGE_SIZE + 1),
      listAgents(workspace.id),
    ]);
    const entries = found.slice(0, AUDIT_PAGE_SIZE);
    return { entries, agents, nextCursor: found.length > AUDIT_PAGE_SIZE ? String(entries.at(-1)?.id) : undefined };
  },
});
