/** The other payments and refunds of the customer who made the `payments` row of the enclosing query. */
import { type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { ADDRESS_TIE, CARD_TIE, CUSTOMER_ID_TIE } from "../core/customers.ts";
import { outsideRefunds, paymentKeys, payments, paymentTerms } from "./schema.ts";
import { sibling, siblingsWhere } from "./siblings.ts";

const MAX_PAYMENTS_PER_TIE = 100;

const tied = alias(paymentTerms, "tied");

const number = (value: number): SQL => sql.raw(String(value));

/** The latest other payments that share a customer id, an address or a card with this one. */
export function sameCustomerIds(when: SQL = sql`true`): SQL {
  const marks = [ADDRESS_TIE, CUSTOMER_ID_TIE, CARD_TIE].map((mark) => sql.raw(`'${mark}'`));
  return sql`select same.value from ${paymentKeys} cross join json_each(${paymentKeys.terms}) as tie
    cross join json_each((select json_group_array(payment_id) from (select ${tied.paymentId} from ${paymentTerms} ${tied}
      where ${tied.workspaceId} = ${payments.workspaceId} and ${tied.term} = tie.value and ${when}
      order by ${tied.paidAt} desc limit ${number(MAX_PAYMENTS_PER_TIE)}))) as same
    where ${paymentKeys.paymentId} = ${payments.id} and substr(tie.value, 1, 2) in (${sql.join(marks, sql`, `)})
    and same.value <> ${payments.id}`;
}

/** Those made at most this long before or after it. */
export function sameCustomerIdsWithin(ms: number): SQL {
  return sameCustomerIds(
    sql`${tied.paidAt} between ${payments.paidAt} - ${number(ms)} and ${payments.paidAt} + ${number(ms)}`,
  );
}

export function history(): SQL {
  const isOpenOrPaid = sql`+${sibling.status} not in ('failed', 'rejected', 'expired', 'canceled')`;
  const outsideAt = sql`(select json_group_array(${outsideRefunds.createdAt}) from ${outsideRefunds}
    where ${outsideRefunds.paymentId} in others and ${outsideRefunds.state} <> 'failed')`;
  return sql`(with others as (${sameCustomerIds()}) select json_object(
    'ours', json(${siblingsWhere(sql`${sibling.paymentId} in others and ${isOpenOrPaid}`)}), 'outsideAt', json(${outsideAt})))`;
}
