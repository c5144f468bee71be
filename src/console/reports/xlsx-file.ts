/** An Excel download. Each cell has a type, so a spreadsheet has nothing to guess and no text is run as a formula. */
import type { Cell, Row } from "write-excel-file/node";
import type { Columns } from "./csv-file.ts";

/** The whole file is built in memory, of which a Worker has 128 MB for all its requests together. */
export const MAX_XLSX_ROWS = 5000;

/** The cells of the columns that are not text, from the value that the CSV has. */
export type CellTypes<Item> = Record<string, (value: string | number, item: Item) => Cell>;

const COLUMN_WIDTH = 22;
const NOTES_WIDTH = 120;

export function dateCell(format: string): (iso: string | number) => Cell {
  return (iso) => ({ type: Date, value: new Date(iso), format });
}

export function numberCell(value: string | number, decimals = 0): Cell {
  return { type: Number, value: Number(value), format: decimals > 0 ? `0.${"0".repeat(decimals)}` : "0" };
}

/**
 * The library looks text up in a plain object, so a word such as "constructor" would corrupt its cell. A NUL at the end
 * avoids that, and is dropped when the file is written.
 */
function textCell(value: string | number): Cell {
  return value in Object.prototype ? `${value}\0` : String(value);
}

/**
 * Null if there are more than `MAX_XLSX_ROWS`, since a file that ended short would look complete. `notes` get a sheet of
 * their own, out of the way of sums and filters.
 */
export async function xlsxOf<Item>(
  sheet: string,
  columns: Columns<Item>,
  types: CellTypes<Item>,
  pages: AsyncGenerator<Item[]>,
  notes: string[],
): Promise<Uint8Array<ArrayBuffer> | null> {
  const readers = Object.entries(columns);
  const rowOf = (item: Item): Row =>
    readers.map(([name, read]) => {
      const value = read(item) ?? "";
      return value === "" ? null : (types[name] ?? textCell)(value, item);
    });
  const rows: Row[] = [];
  for await (const page of pages) {
    if (rows.length + page.length > MAX_XLSX_ROWS) return null;
    rows.push(...page.map(rowOf));
  }
  // The library's other entry points compress large files in a Web Worker, which workerd does not have.
  const { default: writeXlsxFile } = await import("write-excel-file/node");
  const heading = readers.map(([value]): Cell => ({ value, fontWeight: "bold" }));
  const options = { sheet, stickyRowsCount: 1, columns: readers.map(() => ({ width: COLUMN_WIDTH })) };
  const noteRows: Row[] = [[{ value: "note", fontWeight: "bold" }], ...notes.map((value) => [{ value, wrap: true }])];
  const sheets = [
    { ...options, data: [heading, ...rows] },
    ...(notes.length > 0 ? [{ sheet: "Notes", columns: [{ width: NOTES_WIDTH }], data: noteRows }] : []),
  ];
  return new Uint8Array(await writeXlsxFile(sheets).toBuffer());
}
