/**
 * Rows that travel as JSON in one result column. In a batch D1 keys results by column name, so joined tables would
 * collide. Aliases cannot serve: a refund's decision context has more than D1's 100 columns, and a search takes twice
 * the CPU.
 */
import { Column, getTableColumns, is, type SQL, sql, type Table } from "drizzle-orm";
import { SQLiteSyncDialect } from "drizzle-orm/sqlite-core";
import { CASING } from "./ledger.ts";

type Fields = Record<string, Column | SQL>;

/** D1's limit for a function. */
const MAX_ARGUMENTS = 32;

const dialect = new SQLiteSyncDialect(CASING);

const jsonArray = (values: (Column | SQL)[]): SQL => sql`json_array(${sql.join(values, sql`, `)})`;

function pack(fields: Fields): SQL {
  const values = Object.values(fields);
  const parts: SQL[] = [];
  for (let at = 0; at < values.length; at += MAX_ARGUMENTS) parts.push(jsonArray(values.slice(at, at + MAX_ARGUMENTS)));
  const packed = jsonArray(parts);
  // Rendered once, or every search would walk dozens of columns again.
  return values.every((field) => is(field, Column)) ? sql.raw(dialect.sqlToQuery(packed).sql) : packed;
}

function unpacker<Row>(fields: Fields): (parts: unknown[][]) => Row {
  const entries = Object.entries(fields);
  return (parts) => {
    const row: Record<string, unknown> = {};
    entries.forEach(([name, field], position) => {
      const value = parts[Math.floor(position / MAX_ARGUMENTS)]?.[position % MAX_ARGUMENTS];
      row[name] = value !== null && "mapFromDriverValue" in field ? field.mapFromDriverValue(value) : value;
    });
    return row as Row;
  };
}

/** A table's whole row. An outer join that matched nothing gives a row of nulls. */
export function rowOf<Source extends Table>(table: Source): SQL<Source["$inferSelect"]> {
  const columns = getTableColumns(table);
  const unpack = unpacker<Source["$inferSelect"]>(columns);
  return sql`${pack(columns)}`.mapWith((text: string) => unpack(JSON.parse(text)));
}

/** The rows of a subquery. `source` is its `from` and `where`. */
export function rowsOf<Row>(fields: Fields, source: SQL): SQL<Row[]> {
  const unpack = unpacker<Row>(fields);
  return sql`(select json_group_array(${pack(fields)}) ${source})`.mapWith((text: string) =>
    (JSON.parse(text) as unknown[][][]).map(unpack),
  );
}

export function allRowsOf<Source extends Table>(table: Source, where: SQL | undefined): SQL<Source["$inferSelect"][]> {
  return rowsOf(getTableColumns(table), sql`from ${table} where ${where}`);
}
