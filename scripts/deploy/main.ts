// npm run deploy: takes a Cloudflare account to a running gateway. Every step is safe to repeat.
import { runDeploy } from "./deploy.ts";
import { promptInTerminal } from "./questions.ts";
import { Wrangler } from "./wrangler.ts";

const hasTerminal = process.stdin.isTTY && process.stdout.isTTY && !process.env.CI;
process.exitCode = await runDeploy(new Wrangler(), process.argv.slice(2), hasTerminal ? promptInTerminal : undefined);
