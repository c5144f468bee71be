/** The Worker runs minified, as it is deployed. This does for its stack traces what Cloudflare does. */
import { SourceMap } from "node:module";

export const WORKER_FILE = "worker.js";
const FRAME = /\bat (?:[^\n()]* \()?(?:async )?file:\S*\/worker\.js:(\d+):(\d+)\)?/g;

/** By the script's text, so that a script that has been replaced or edited is never read with another's map. */
const sourceMaps = new Map<string, string | SourceMap>();

export function keepSourceMap(script: string, sourceMap: string): void {
  sourceMaps.set(script, sourceMap);
}

function sourceMapOf(script: string): SourceMap | undefined {
  const kept = sourceMaps.get(script);
  if (typeof kept !== "string") return kept;
  const parsed = new SourceMap(JSON.parse(kept));
  sourceMaps.set(script, parsed);
  return parsed;
}

export function withSourceLines(script: string, text: string): string {
  return text.replace(FRAME, (frame, line, column) => {
    const origin = sourceMapOf(script)?.findOrigin(Number(line), Number(column));
    return origin && "fileName" in origin ? `at ${origin.fileName}:${origin.lineNumber}:${origin.columnNumber}` : frame;
  });
}
