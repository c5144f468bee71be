// npm run deploy: takes a signed-in wrangler to a running gateway. Every step is safe to repeat.
import { runDeploy } from "./deploy.ts";
import { Wrangler } from "./wrangler.ts";

process.exitCode = runDeploy(new Wrangler(), process.argv.slice(2));
