import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import type { z } from "zod";

const WRANGLER = "node_modules/wrangler/bin/wrangler.js";

/** A failure whose message says all that the person needs. */
export class DeployError extends Error {}

type Start = (
  args: string[],
  options: SpawnSyncOptions,
) => { status: number | null; stdout: string | Buffer | null; stderr?: string | Buffer | null };

const startProcess: Start = (args, options) => spawnSync(process.execPath, [WRANGLER, ...args], options);

/** wrangler's command line. */
export class Wrangler {
  readonly #start: Start;

  constructor(start: Start = startProcess) {
    this.#start = start;
  }

  /** Shows wrangler's output. Its input is not a terminal, so it asks nothing. */
  tell(args: string[], input = ""): void {
    this.#run(args, { input, stdio: ["pipe", "inherit", "inherit"] });
  }

  /** Hands wrangler the terminal, so that it can offer a new account its workers.dev subdomain. */
  converse(args: string[], env: NodeJS.ProcessEnv = {}): void {
    this.#run(args, { env, stdio: "inherit" });
  }

  /** Throws unless wrangler both succeeds and answers in the expected shape, so a failure never reads as "nothing there". */
  ask<Answer>(args: string[], shape: z.ZodType<Answer>): Answer {
    const output = this.#run(args, { stdio: ["ignore", "pipe", "inherit"] });
    try {
      return shape.parse(JSON.parse(output));
    } catch {
      throw new DeployError(`The answer of "wrangler ${args.join(" ")}" could not be read.`);
    }
  }

  /** False only if wrangler says so. Any other failure is left for the next command to meet and report. */
  hasWorker(name: string): boolean {
    const env = { ...process.env, WRANGLER_LOG: "log" };
    const { stderr } = this.#start(["secret", "list", "--name", name], { env, stdio: ["ignore", "pipe", "pipe"] });
    return !String(stderr).includes(`Worker "${name}" not found`);
  }

  #run(args: string[], options: SpawnSyncOptions): string {
    // Any other log level would hide the JSON answers, or mix other lines into them.
    const env = { ...process.env, WRANGLER_LOG: "log", ...options.env };
    const { status, stdout } = this.#start(args, { ...options, env });
    if (status !== 0) throw new DeployError(`"wrangler ${args.join(" ")}" failed. ${stdout ?? ""}`.trim());
    return String(stdout ?? "");
  }
}
