/** The packages that run when `file` is loaded, according to esbuild's metafile, in alphabetical order. */
export function eagerPackages({ inputs }, file: string): string[] {
  const reached = new Set([file]);
  for (const each of reached) {
    for (const { path, kind, external } of inputs[each]?.imports ?? []) {
      if (kind !== "dynamic-import" && !external) reached.add(path);
    }
  }
  const names = [...reached].flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  return [...new Set(names)].sort();
}

/** What the Durable Objects need. Every start of the Worker pays for these. */
export const AT_EVERY_START = ["@noble/hashes", "drizzle-orm", "p-map", "standardwebhooks"];
