import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import type { z } from "zod";

const WRANGLER = "node_modules/wrangler/bin/wrangler.js";

/** A failure whose message says all that the person needs. */
export class DeployError extends Error {}

function run(args: string[], options: SpawnSyncOptions): string {
  // Any other log level would hide the JSON answers, or mix other lines into them.
  const env = { ...process.env, WRANGLER_LOG: "log", ...options.env };
  const { status, stdout } = spawnSync(process.execPath, [WRANGLER, ...args], { ...options, env });
  if (status !== 0) throw new DeployError(`"wrangler ${args.join(" ")}" failed. ${stdout ?? ""}`.trim());
  return String(stdout ?? "");
}

/** Shows wrangler's output. Its input is not a terminal, so it asks nothing. */
export function tell(args: string[], input = ""): void {
  run(args, { input, stdio: ["pipe", "inherit", "inherit"] });
}

/** Hands wrangler the terminal, so that it can offer a new account its workers.dev subdomain. */
export function converse(args: string[], env: NodeJS.ProcessEnv = {}): void {
  run(args, { env, stdio: "inherit" });
}

/** Throws unless wrangler both succeeds and answers in the expected shape, so a failure never reads as "nothing there". */
export function ask<Answer>(args: string[], shape: z.ZodType<Answer>): Answer {
  const output = run(args, { stdio: ["ignore", "pipe", "inherit"] });
  try {
    return shape.parse(JSON.parse(output));
  } catch {
    throw new DeployError(`The answer of "wrangler ${args.join(" ")}" could not be read.`);
  }
}
