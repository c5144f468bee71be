/** The SQL that blanks the fields that `core/personal-fields.ts` lists. */
import { type Column, getTableColumns, type SQL, sql } from "drizzle-orm";
import {
  type Blank,
  type Blanks,
  ERASED,
  PERSONAL_FIELDS,
  type PersonalTable,
  REMOVED,
} from "../../core/personal-fields.ts";
import { events, notifications, payments, refunds } from "./schema.ts";

const TABLES = { payments, refunds, events, notifications };

/** Constants are written into the statement, because D1 binds at most 100 values. */
const literal = (text: string): SQL => sql.raw(`'${text}'`);

function blankInJson(json: SQL, column: Column, keys: string[], blank: Blank): SQL {
  const path = literal(["$", ...keys].join("."));
  if (blank === REMOVED) return sql`json_remove(${json}, ${path})`;
  if (blank === null) return sql`json_replace(${json}, ${path}, null)`;
  // Replacing a path that does not exist changes nothing.
  return sql`json_replace(${json}, iif(json_type(${column}, ${path}) = 'text', ${path}, '$.none'), ${literal(ERASED)})`;
}

function blankColumn(column: Column, fields: { keys: string[]; blank: Blank }[]): SQL {
  const whole = fields.find(({ keys }) => keys.length === 0);
  const parts = fields.filter((field) => field !== whole);
  const json = parts.reduce((rest, { keys, blank }) => blankInJson(rest, column, keys, blank), sql`${column}`);
  if (!whole) return json;
  if (whole.blank !== ERASED) return sql`null`;
  const text = sql`iif(${column} is null, null, ${literal(ERASED)})`;
  return parts.length === 0 ? text : sql`iif(${column} like '{%', ${json}, ${text})`;
}

/** The `set` of an update that erases a table's rows. */
export function blankedColumns(table: PersonalTable): Record<string, SQL> {
  const columns: Record<string, Column> = getTableColumns(TABLES[table]);
  const blanks: Blanks = PERSONAL_FIELDS[table];
  const fields = Object.entries(blanks).map(([path, blank]) => {
    const [name = "", ...keys] = path.split(".");
    return { name, keys, blank };
  });
  const assignments = [...Map.groupBy(fields, ({ name }) => name)].map(([name, own]) => {
    const column = columns[name];
    if (!column) throw new Error(`${table}.${name} is listed as personal, but is not a column`);
    return [name, blankColumn(column, own)];
  });
  return Object.fromEntries(assignments);
}
