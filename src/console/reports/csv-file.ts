/** A CSV download that is safe to open in a spreadsheet. */
import Papa from "papaparse";

export type Columns<Row> = Record<string, (row: Row) => string | number | null | undefined>;

/** Without it, Excel reads UTF-8 as another encoding. */
const BYTE_ORDER_MARK = "\ufeff";
/** A cell that a spreadsheet would run. A plain negative number is not one, and must stay a number. */
const FORMULA = /^(?!-\d+(\.\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

/** Where the list separator is a semicolon, a spreadsheet starts a new cell after one, quoted or not. */
function defuse(value: unknown): unknown {
  return typeof value === "string" ? value.replace(/([;\t\n]["\s]*)(?=[=+\-@])/g, "$1'") : value;
}

/** Reads a page only when the last has been taken, so memory does not grow with the period. A failure breaks the download. */
export function csvOf<Row>(columns: Columns<Row>, pages: AsyncGenerator<Row[]>): ReadableStream<Uint8Array> {
  const cells = Object.values(columns);
  const encoder = new TextEncoder();
  const encode = (rows: unknown[][], before = ""): Uint8Array =>
    encoder.encode(`${before}${Papa.unparse(rows, { escapeFormulae: FORMULA })}\r\n`);
  return new ReadableStream({
    start: (controller) => controller.enqueue(encode([Object.keys(columns)], BYTE_ORDER_MARK)),
    async pull(controller) {
      const { done, value: page } = await pages.next();
      if (done) controller.close();
      else controller.enqueue(encode(page.map((row) => cells.map((cell) => defuse(cell(row))))));
    },
  });
}

const CONTENT_TYPES = {
  csv: "text/csv; charset=utf-8",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
};

export function downloadHeaders(
  extension: keyof typeof CONTENT_TYPES,
  nameParts: (string | undefined)[],
): Record<string, string> {
  const name = nameParts
    .filter(Boolean)
    .join("_")
    .replace(/[^\w-]/g, "-");
  return {
    "Content-Type": CONTENT_TYPES[extension],
    "Content-Disposition": `attachment; filename="${name}.${extension}"`,
  };
}
