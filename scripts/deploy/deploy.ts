import { CommanderError } from "commander";
import { type Options, REQUIRED_FLAGS, readOptions } from "./options.ts";
import { askForMissing, type Prompt } from "./questions.ts";
import { type Config, checkSignedIn, prepareDatabase, readConfig, withExistingNamespaces } from "./resources.ts";
import { settingsBeforeUpload, settingsForUpload, storeSettings, withEmailBinding } from "./settings.ts";
import { accessSettings, manualAccessStep, ONE_TIME_PIN_STEP, planAccess } from "./sign-in.ts";
import { buildOnly, upload } from "./upload.ts";
import { DeployError, type Wrangler } from "./wrangler.ts";

function stillToDo(config: Config, present: Set<string>, publicUrl: string | null): string[] {
  const steps: string[] = [];
  for (const name of new Set(config.queues?.consumers?.map((consumer) => consumer.dead_letter_queue))) {
    if (name && !name.endsWith("dead-letters")) {
      steps.push(`Rename the queue ${name} in wrangler.toml to end in "dead-letters", or its messages raise no alert.`);
    }
  }
  if (!present.has("ACCESS_AUD")) steps.push(manualAccessStep(publicUrl));
  const missing = REQUIRED_FLAGS.filter(({ name }) => !present.has(name));
  if (missing.length > 0) {
    const flags = missing.map(({ flag }) => flag).join(" ");
    steps.push(`Set ${missing.map(({ name }) => name).join(", ")}: npm run deploy -- ${flags}`);
  }
  if (!present.has("LOCATION_HINT"))
    steps.push("For speed, set LOCATION_HINT: the database's region was not reported.");
  if (![...present].some((name) => name.startsWith("PROVIDER_"))) {
    steps.push("Store a restricted Stripe key: npx wrangler secret put PROVIDER_STRIPE_TEST");
  }
  if (!present.has("TRUSTED_PASSKEY")) steps.push(`If there is no workspace yet, make one at ${publicUrl ?? ""}/admin`);
  if (!present.has("EMAIL_FROM"))
    steps.push("If you want e-mail notifications: npm run deploy -- --email-from ADDRESS");
  if (present.has("SENDS_PAUSED")) steps.push("SENDS_PAUSED is set. To resume sending, delete it.");
  return [...steps, "Check that /health on the gateway answers 200."];
}

const PASSKEY_STEPS = `
In a live workspace, approving and changing settings take a passkey. Waiting requests stay, and rules keep working.
If no owner has a passkey yet (see docs/passkeys.md):
  1. An owner opens /admin/passkeys, adds one, and copies its fingerprint.
  2. Confirm it: npm run deploy -- --trust-passkey FINGERPRINT
  3. Each approver and admin adds one, and gives its fingerprint to that owner, who confirms it on the same page.
To go on without passkeys while people enrol: npm run deploy -- --require-passkeys none`;

/** A secret's value cannot be read back, so only one that was just given is known. */
function printPasskeyAdvice(present: Set<string>, given: Options["settings"]): void {
  if (!present.has("TRUSTED_PASSKEY")) console.log(PASSKEY_STEPS);
  const remedy = "a signed-in browser can approve live refunds. To end that: npm run deploy -- --require-passkeys live";
  if (given.REQUIRE_PASSKEYS === "none") console.log(`\nWith REQUIRE_PASSKEYS set to none, ${remedy}`);
  else if (present.has("REQUIRE_PASSKEYS") && !given.REQUIRE_PASSKEYS)
    console.log(`\nREQUIRE_PASSKEYS is set. If it is none, ${remedy}`);
}

async function deploy(wrangler: Wrangler, flags: Options, prompt?: Prompt): Promise<void> {
  const config = readConfig();
  if (flags.isDryRun) {
    const { settings } = flags;
    await buildOnly(wrangler, withEmailBinding(config, Object.keys({ ...config.vars, ...settings })));
    console.log("\nDry run: nothing was changed. A real run creates what is missing, migrates and deploys.");
    for (const [name, value] of Object.entries(settings)) console.log(`It would set ${name} to ${value}`);
    printPasskeyAdvice(new Set(Object.keys(settings)), settings);
    return;
  }
  await checkSignedIn(wrangler, prompt !== undefined);
  const existing = await settingsBeforeUpload(wrangler, config);
  const options = prompt ? await askForMissing(prompt, flags, existing) : flags;
  const { settings } = options;
  const access = await planAccess(wrangler, config, options, existing);
  await prepareDatabase(wrangler, config);
  const withNamespaces = await withExistingNamespaces(wrangler, config);
  const complete = withEmailBinding(withNamespaces, [...existing, ...Object.keys(settings)]);
  const deployment = await upload(wrangler, complete, await settingsForUpload(wrangler, existing));
  const publicUrl = settings.PUBLIC_URL ?? (existing.includes("PUBLIC_URL") ? null : deployment.workersDevUrl);
  const signIn = access ? await accessSettings(access, publicUrl) : {};
  const present = await storeSettings(wrangler, deployment, { ...settings, ...signIn });
  const steps = stillToDo(config, present, publicUrl);
  if (access?.isForAccountMembersOnly) steps.unshift(ONE_TIME_PIN_STEP);
  console.log(`\nDeployed ${deployment.workersDevUrl ?? deployment.workerName}\nStill to do (see docs/deploy.md):`);
  for (const [index, step] of steps.entries()) console.log(`  ${index + 1}. ${step}`);
  if (settings.TRUSTED_PASSKEY)
    console.log("\nReload /admin/passkeys. The passkey shows as Ready if it is an owner's, added in the last day.");
  printPasskeyAdvice(present, settings);
}

/** Returns the exit code. Without `prompt` it asks nothing. */
export async function runDeploy(wrangler: Wrangler, args: string[], prompt?: Prompt): Promise<number> {
  try {
    await deploy(wrangler, readOptions(args), prompt);
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    if (!(error instanceof DeployError)) throw error;
    console.error(`\n${error.message}\nThe deploy did not finish. Fix the cause and run the same command again.`);
    return 1;
  }
}
