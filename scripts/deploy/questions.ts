/** What a deploy asks in a terminal: only what neither a flag nor the Worker has. Enter skips any question. */
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { InvalidArgumentError } from "commander";
import { TOKEN_PERMISSIONS } from "./access.ts";
import { allowList, apiToken, emailList, httpsOrigin, type Options } from "./options.ts";
import { DeployError } from "./wrangler.ts";

export type Prompt = (question: string, isSecret: boolean) => Promise<string>;

export const promptInTerminal: Prompt = async (question, isSecret) => {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: isSecret ? nowhere : process.stdout, terminal: true });
  console.log(`\n${question}`);
  if (isSecret) process.stdout.write("(hidden) > ");
  try {
    return await new Promise<string>((resolve, reject) => {
      const stop = () => reject(new DeployError("Stopped at a question. Nothing was changed."));
      lines.once("close", stop).question("> ").then(resolve, stop);
    });
  } finally {
    lines.close();
    if (isSecret) console.log();
  }
};

function stripeKey(mode: string): (text: string) => string {
  return (text) => {
    if (new RegExp(`^[rs]k_${mode}_\\w+$`).test(text)) return text;
    throw new InvalidArgumentError(`A restricted ${mode} key starts with rk_${mode}_ and has no spaces.`);
  };
}

export async function askForMissing(prompt: Prompt, options: Options, existing: string[]): Promise<Options> {
  async function ask<Value>(question: string, parse: (text: string) => Value, isSecret = false) {
    for (;;) {
      const answer = (await prompt(`${question} Enter skips this.`, isSecret)).trim();
      try {
        return answer ? parse(answer) : undefined;
      } catch (error) {
        if (!(error instanceof InvalidArgumentError)) throw error;
        console.log(error.message);
      }
    }
  }

  const settings = { ...options.settings };
  const lacks = (name: string) => !(name in settings) && !existing.includes(name);
  async function askSetting(name: string, question: string, parse: (text: string) => string, isSecret = false) {
    const value = await ask(question, parse, isSecret);
    if (value) settings[name] = value;
  }

  let { accessToken, accessAllow } = options;
  if (lacks("OWNER_EMAILS")) {
    await askSetting("OWNER_EMAILS", "What are the owners' e-mail addresses? Separate them with commas.", emailList);
  }
  if (lacks("ACCESS_AUD")) {
    const question = `To put the console behind Access, paste a Cloudflare API token. It is not stored.\nIt needs ${TOKEN_PERMISSIONS}.`;
    accessToken ??= await ask(question, apiToken, true);
    if (accessToken) {
      const who = settings.OWNER_EMAILS ? "Who else may sign in?" : "Who may sign in, owners included?";
      accessAllow ??= await ask(`${who} Give e-mail addresses, or a whole domain as @example.com.`, allowList);
      // A stored setting cannot be read back.
      if (!settings.PUBLIC_URL && existing.includes("PUBLIC_URL")) {
        await askSetting("PUBLIC_URL", "What is the gateway's address?", httpsOrigin);
      }
    }
  }
  if (!existing.some((name) => name.startsWith("PROVIDER_"))) {
    await askSetting("PROVIDER_STRIPE_TEST", "Paste the restricted Stripe key for test mode.", stripeKey("test"), true);
    await askSetting("PROVIDER_STRIPE_LIVE", "Paste the restricted Stripe key for live mode.", stripeKey("live"), true);
  }
  return { ...options, settings, accessToken, accessAllow };
}
