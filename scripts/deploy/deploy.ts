import { CommanderError } from "commander";
import { type Options, readOptions, SETTING_FLAGS } from "./options.ts";
import { type Config, checkSignedIn, prepareDatabase, readConfig, withExistingNamespaces } from "./resources.ts";
import { settingsForUpload, storeSettings } from "./settings.ts";
import { buildOnly, upload } from "./upload.ts";
import { DeployError, type Wrangler } from "./wrangler.ts";

function stillToDo(config: Config, present: Set<string>): string[] {
  const steps: string[] = [];
  for (const name of new Set(config.queues?.consumers?.map((consumer) => consumer.dead_letter_queue))) {
    if (name && !name.endsWith("dead-letters")) {
      steps.push(`Rename the queue ${name} in wrangler.toml to end in "dead-letters", or its messages raise no alert.`);
    }
  }
  if (!present.has("ACCESS_AUD")) steps.push("Create a Cloudflare Access application for /admin and /admin/* only.");
  const missing = SETTING_FLAGS.filter(({ name }) => !present.has(name));
  if (missing.length > 0) {
    const flags = missing.map(({ flag }) => flag).join(" ");
    steps.push(`Set ${missing.map(({ name }) => name).join(", ")}: npm run deploy -- ${flags}`);
  }
  if (!present.has("LOCATION_HINT"))
    steps.push("For speed, set LOCATION_HINT: the database's region was not reported.");
  if (![...present].some((name) => name.startsWith("PROVIDER_"))) {
    steps.push("Store a restricted Stripe key: npx wrangler secret put PROVIDER_STRIPE_TEST");
    steps.push("Open /admin on the gateway and make the first workspace.");
  }
  if (present.has("SENDS_PAUSED")) steps.push("SENDS_PAUSED is set. To resume sending, delete it.");
  return [...steps, "Check that /health on the gateway answers 200."];
}

function deploy(wrangler: Wrangler, { isDryRun, settings }: Options): void {
  const config = readConfig();
  if (isDryRun) {
    buildOnly(wrangler, config);
    console.log("\nDry run: nothing was changed. A real run creates what is missing, migrates and deploys.");
    for (const [name, value] of Object.entries(settings)) console.log(`It would set ${name} to ${value}`);
    return;
  }
  checkSignedIn(wrangler);
  prepareDatabase(wrangler, config);
  const deployment = upload(wrangler, withExistingNamespaces(wrangler, config), settingsForUpload(wrangler, config));
  const present = storeSettings(wrangler, deployment, settings);
  console.log(`\nDeployed ${deployment.workersDevUrl ?? deployment.workerName}\nStill to do (see docs/deploy.md):`);
  for (const [index, step] of stillToDo(config, present).entries()) console.log(`  ${index + 1}. ${step}`);
}

/** Returns the exit code. */
export function runDeploy(wrangler: Wrangler, args: string[]): number {
  try {
    deploy(wrangler, readOptions(args));
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    if (!(error instanceof DeployError)) throw error;
    console.error(`\n${error.message}\nThe deploy did not finish. Fix the cause and run the same command again.`);
    return 1;
  }
}
