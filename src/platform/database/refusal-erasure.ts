/**
 * Erasing the log of refused requests. The payment that one named does not show whose words it holds: the agent may
 * have named the wrong one, or none.
 */
import { type SQL, sql } from "drizzle-orm";
import { DAY_MS } from "../../core/time/calendar.ts";
import { inList, through } from "./fragments.ts";
import { orm, prepared, type Slots } from "./ledger.ts";
import { audit, connections, erasureMarks, payments, workspaces } from "./schema.ts";

/** Only a refusal that still has its words has this, so the index on it holds no others. */
const namedPayment = (request: SQL): SQL => sql`${request} ->> 'paymentId'`;
const LOGGED = sql`${audit.after}`;

function fromPaymentNamed(request: SQL, workspaceId: SQL): SQL {
  const name = namedPayment(request);
  return sql`from ${payments}
    where (${payments.id} = ${name} or ${payments.chargeId} = ${name} or ${payments.providerPaymentId} = ${name})
    and +${payments.workspaceId} = ${workspaceId}`;
}

/** It lists what stays, so any field that is added to a refusal is erased. The patch leaves out an unknown payment. */
function withoutWords(request: SQL, workspaceId: SQL): SQL {
  return sql`json_patch(
    json_object('amountMinor', ${request} ->> 'amountMinor', 'currency', ${request} ->> 'currency'),
    json_object('payment', (select iif(count(*) = 1, min(${payments.id}), null) ${fromPaymentNamed(request, workspaceId)})))`;
}

/** What may be logged of a refused request: none of its words, if its payment has been erased. */
export function loggable(request: SQL, workspaceId: SQL): SQL {
  const isErased = sql`exists (select 1 ${fromPaymentNamed(request, workspaceId)} and +${payments.erasedAt} is not null)`;
  return sql`iif(${isErased}, ${withoutWords(request, workspaceId)}, ${request})`;
}

const WITH_WORDS = through(audit, "audit_refusals_by_payment");
const hasWords = sql`${audit.kind} = 'refusal' and ${namedPayment(LOGGED)} is not null`;

function blankRefusals(ids: SQL) {
  const after = withoutWords(LOGGED, sql`${audit.workspaceId}`);
  return orm.update(audit).set({ after }).where(sql`${audit.id} in (${ids})`);
}

const refusalsIn = (workspaceId: SQL, where: SQL): SQL =>
  sql`select ${audit.id} from ${WITH_WORDS} where ${audit.workspaceId} = ${workspaceId} and ${hasWords} and ${where}`;

export const eraseRefusalsNaming = prepared(({ workspaceId, ids }: Slots<{ workspaceId: string; ids: string[] }>) => {
  const names = sql`select +name.value from ${payments}
    cross join json_each(json_array(${payments.id}, ${payments.chargeId}, ${payments.providerPaymentId})) as name
    where ${inList(payments.id, ids)}`;
  return blankRefusals(refusalsIn(workspaceId, sql`${namedPayment(LOGGED)} in (${names})`));
});

export const eraseRefusalsBefore = prepared(({ workspaceId, before }: Slots<{ workspaceId: string; before: number }>) =>
  blankRefusals(refusalsIn(workspaceId, sql`${audit.at} < ${before}`)),
);

/** Once a workspace has erased a customer, any later refusal could be theirs. A day lets staff see what went wrong. */
export const eraseDueRefusals = prepared(({ now }: Slots<{ now: number }>) => {
  const hasErased = sql`exists (select 1 from ${connections} cross join ${erasureMarks}
    where ${connections.workspaceId} = ${workspaces.id} and ${erasureMarks.connectionId} = ${connections.id})`;
  const keeping = sql`select ${workspaces.id} as id, iif(${hasErased}, 1, ${workspaces.retentionDays}) as days from ${workspaces}`;
  // A null key finds nothing at once, so the refusals of a workspace that keeps them are not read.
  return blankRefusals(sql`select ${audit.id} from (${keeping}) as keeping cross join ${WITH_WORDS}
    where ${audit.workspaceId} = iif(keeping.days is null, null, keeping.id) and ${hasWords}
    and ${audit.at} <= ${now} - keeping.days * ${DAY_MS}`);
});
