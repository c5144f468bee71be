import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import type { z } from "zod";

const WRANGLER = "node_modules/wrangler/bin/wrangler.js";

/** A failure whose message says all that the person needs. */
export class DeployError extends Error {}

interface StartOptions extends SpawnOptions {
  input?: string;
}

type Start = (
  args: string[],
  options: StartOptions,
) => Promise<{ status: number | null; stdout: string; stderr: string }>;

const startProcess: Start = async (args, { input, ...options }) => {
  const child = spawn(process.execPath, [WRANGLER, ...args], options);
  // If wrangler ends before it has read its input, its exit code tells of that.
  child.stdin?.on("error", () => {}).end(input);
  const [[status], stdout, stderr] = await Promise.all([
    once(child, "close"),
    child.stdout ? text(child.stdout) : "",
    child.stderr ? text(child.stderr) : "",
  ]);
  return { status, stdout, stderr };
};

/** wrangler's command line. */
export class Wrangler {
  readonly #start: Start;

  constructor(start: Start = startProcess) {
    this.#start = start;
  }

  /** Shows wrangler's output. Its input is not a terminal, so it asks nothing. */
  async tell(args: string[], input = ""): Promise<void> {
    await this.#run(args, { input, stdio: ["pipe", "inherit", "inherit"] });
  }

  /** Shows only wrangler's warnings and errors, and the rest of its output if it fails. */
  async tellQuietly(args: string[]): Promise<void> {
    await this.#run(args, { stdio: ["ignore", "pipe", "inherit"] });
  }

  /** Hands wrangler the terminal, so that it can offer a new account its workers.dev subdomain. */
  async converse(args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> {
    await this.#run(args, { env, stdio: "inherit" });
  }

  /** Throws unless wrangler both succeeds and answers in the expected shape, so a failure never reads as "nothing there". */
  async ask<Answer>(args: string[], shape: z.ZodType<Answer>): Promise<Answer> {
    const output = await this.#run(args, { stdio: ["ignore", "pipe", "inherit"] });
    try {
      return shape.parse(JSON.parse(output));
    } catch {
      throw new DeployError(`The answer of "wrangler ${args.join(" ")}" could not be read.`);
    }
  }

  /** False only if wrangler says so. Any other failure is left for the next command to meet and report. */
  async hasWorker(name: string): Promise<boolean> {
    const env = { ...process.env, WRANGLER_LOG: "log" };
    const { stderr } = await this.#start(["secret", "list", "--name", name], {
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    return !stderr.includes(`Worker "${name}" not found`);
  }

  async #run(args: string[], options: StartOptions): Promise<string> {
    // Any other log level would hide the JSON answers, or mix other lines into them.
    const env = { ...process.env, WRANGLER_LOG: "log", ...options.env };
    const { status, stdout } = await this.#start(args, { ...options, env });
    if (status !== 0) throw new DeployError(`"wrangler ${args.join(" ")}" failed. ${stdout}`.trim());
    return stdout;
  }
}
