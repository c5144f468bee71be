/** Who made a key or an OAuth grant, and what role they hold today. For queries that join `credentials` to `agents`. */
import { sql } from "drizzle-orm";
import type { Role } from "../../core/policy/policy.ts";
import { MINUTE_MS } from "../../core/time/calendar.ts";
import { agents, credentials } from "./schema.ts";

/** Every id that begins with "grant_", as a range of the primary key. */
export const isGrantRow = sql`(${credentials.id} > 'grant_' and ${credentials.id} < 'granu')`;

const changes = sql`from audit indexed by audit_by_actor
  where audit.workspace_id = ${agents.workspaceId} and audit.kind = 'change'`;

/** The log is indexed by actor and then by time, so this hops from each actor to the next. */
const loggedMaker = sql`(with recursive seen(name) as (select ''
    union all select (select min(audit.actor) ${changes} and audit.actor > seen.name) from seen where seen.name is not null)
  select audit.actor ${changes} and audit.actor in (select name from seen)
    and audit.at between ${credentials.createdAt} and ${credentials.createdAt} + ${sql.raw(String(MINUTE_MS))}
    and coalesce(audit."after" ->> 'app', audit."after" ->> 'key') = ${credentials.label}
  order by audit.at limit 1)`;

/** The first release named the maker only in the audit entry that it committed with the credential. */
export const maker = sql<string | null>`coalesce(${credentials.createdBy}, ${loggedMaker})`;

/** Null for someone with no row: an owner, or a person who was removed. */
export const makerRole = sql<Role | null>`(select members.role from members
  where members.workspace_id = ${agents.workspaceId} and members.email = ${maker})`;
