/** Whose payments an actor may access. Every query and command goes through `inScope`. */
import { type Column, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { inList } from "./fragments.ts";
import type { Slots } from "./ledger.ts";
import { customerKeys, payments } from "./schema.ts";

export interface Scope {
  workspaceId: string;
  connectionIds: string[];
  /** The keys of the one customer that the call is made for. */
  customer: string[] | null;
}

type AnyScope = Scope | Slots<Scope>;
type PaymentRow = Record<"id" | "connectionId" | "paidAt", Column>;

const owned = alias(customerKeys, "owned");
const named = alias(payments, "named");

/** The ids of all the customer's payments, on any connection. */
export function customerPaymentIds(workspaceId: string | SQL, customer: string[] | SQL): SQL {
  return sql`select ${owned.paymentId} from ${customerKeys} ${owned}
    where ${owned.workspaceId} = ${workspaceId} and ${inList(owned.key, customer)}`;
}

/** Checked on rows that another index found. The plus keeps SQLite from starting at the connection instead. */
export function inScope({ workspaceId, connectionIds, customer }: AnyScope, payment: PaymentRow = payments): SQL {
  const onConnection = sql`+${inList(payment.connectionId, connectionIds)}`;
  if (customer === null) return onConnection;
  const isTheirs = sql`exists (${customerPaymentIds(workspaceId, customer)}
    and ${owned.paidAt} = ${payment.paidAt} and ${owned.paymentId} = ${payment.id})`;
  return sql`${onConnection} and ${Array.isArray(customer) ? isTheirs : sql`(${customer} is null or ${isTheirs})`}`;
}

/** The ids of the payments in scope that have this id, ours or the provider's. */
export function paymentIdsNamed(id: SQL | string, scope: AnyScope, selection: SQL = sql`${named.id}`): SQL {
  return sql`(select ${selection} from ${payments} ${named}
    where (${named.id} = ${id} or ${named.chargeId} = ${id} or ${named.providerPaymentId} = ${id})
    and ${inScope(scope, named)})`;
}

/** Null if two accounts use the same id: that is never settled by guessing. */
export function paymentIdNamed(id: SQL | string, scope: AnyScope): SQL {
  return paymentIdsNamed(id, scope, sql`case when count(*) = 1 then min(${named.id}) end`);
}
