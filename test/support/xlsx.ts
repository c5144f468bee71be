import { strFromU8, unzipSync } from "fflate";

/** A sheet's rows by heading, with text cells as strings and all others as numbers. Text stays XML-escaped. */
export function sheetOf(file: Uint8Array, number = 1): Record<string, string | number>[] {
  const parts = unzipSync(file);
  const matches = (path: string, pattern: RegExp) => [...strFromU8(parts[path]).matchAll(pattern)];
  const strings = matches("xl/sharedStrings.xml", /<t[^>]*>(.*?)<\/t>/gs).map(([, text]) => text);
  const [heading, ...rows] = matches(`xl/worksheets/sheet${number}.xml`, /<row.*?<\/row>/gs).map(([row]) =>
    [...row.matchAll(/<c r="([A-Z]+)\d+"([^>]*)><v>(.*?)<\/v>/g)].map(
      ([, column, attributes, value]): [string, string | number] => [
        column,
        attributes.includes('t="s"') ? strings[Number(value)] : Number(value),
      ],
    ),
  );
  const names = new Map(heading);
  return rows.map((row) => Object.fromEntries(row.map(([column, value]) => [names.get(column), value])));
}
