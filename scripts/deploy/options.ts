import { Command, InvalidArgumentError } from "commander";
import { z } from "zod";
import { parseFingerprint } from "../../src/core/passkeys.ts";

export interface Options {
  isDryRun: boolean;
  /** Only the settings that a flag or an answer named. */
  settings: Record<string, string>;
  /** A Cloudflare API token that may create the Access application. It is never stored. */
  accessToken?: string;
  /** The addresses and @domains that a new Access application lets in, besides the owners. */
  accessAllow?: string[];
}

export function httpsOrigin(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol !== "https:" || url.href !== `${url.origin}/`) {
    throw new InvalidArgumentError("Give an https:// address with no path.");
  }
  return url.origin;
}

function audienceTag(text: string): string {
  if (!/^[0-9a-f]{64}$/.test(text)) {
    throw new InvalidArgumentError("An audience tag is 64 hexadecimal characters. It is not the application's id.");
  }
  return text;
}

export function emailList(text: string): string {
  const emails = text.toLowerCase().match(/[^\s,;]+/g) ?? [];
  if (!z.array(z.email()).min(1).safeParse(emails).success) {
    throw new InvalidArgumentError("Give one or more e-mail addresses, separated by commas.");
  }
  return emails.join(",");
}

export function allowList(text: string): string[] {
  const entries = text.toLowerCase().match(/[^\s,;]+/g) ?? [];
  const asAddresses = entries.map((entry) => entry.replace(/^@/, "anyone@"));
  if (!z.array(z.email()).min(1).safeParse(asAddresses).success) {
    throw new InvalidArgumentError("Give e-mail addresses or domains such as @example.com, separated by commas.");
  }
  return entries;
}

export function apiToken(text: string): string {
  if (/^[rs]k_/.test(text)) throw new InvalidArgumentError("That is a Stripe key. Give a Cloudflare API token.");
  if (!/^[\w.-]+$/.test(text)) throw new InvalidArgumentError("An API token has no spaces or quotes.");
  return text;
}

function sender(text: string): string {
  if (!z.email().safeParse(text).success) throw new InvalidArgumentError("Give one e-mail address, with no name.");
  return text.toLowerCase();
}

function fingerprint(text: string): string {
  const digits = parseFingerprint(text);
  if (!digits) {
    throw new InvalidArgumentError("A fingerprint is 32 hexadecimal characters. Copy it from /admin/passkeys.");
  }
  return digits;
}

function passkeyRequirement(text: string): string {
  if (!/^(live|all|none)$/i.test(text)) throw new InvalidArgumentError("Give live, all or none.");
  return text.toLowerCase();
}

export const REQUIRED_FLAGS = [
  { name: "PUBLIC_URL", flag: "--public-url <url>", parse: httpsOrigin, meaning: "this gateway's address" },
  { name: "ACCESS_TEAM_URL", flag: "--access-team-url <url>", parse: httpsOrigin, meaning: "your Access team domain" },
  { name: "ACCESS_AUD", flag: "--access-aud <tag>", parse: audienceTag, meaning: "the Access application's audience" },
  { name: "OWNER_EMAILS", flag: "--owner-emails <list>", parse: emailList, meaning: "every owner's e-mail address" },
];

const SETTING_FLAGS = [
  ...REQUIRED_FLAGS,
  { name: "EMAIL_FROM", flag: "--email-from <address>", parse: sender, meaning: "the sender of e-mail notifications" },
  {
    name: "TRUSTED_PASSKEY",
    flag: "--trust-passkey <fingerprint>",
    parse: fingerprint,
    meaning: "an owner's passkey to confirm",
  },
  {
    name: "REQUIRE_PASSKEYS",
    flag: "--require-passkeys <live|all|none>",
    parse: passkeyRequirement,
    meaning: "which workspaces need passkeys",
  },
];

export function readOptions(args: string[]): Options {
  const command = new Command("npm run deploy --")
    .exitOverride()
    .description("Deploys Refundgate to Cloudflare. A setting that is not given keeps its value.")
    .option("--dry-run", "build the Worker and change nothing; needs no account")
    .option("--access-allow <list>", "who else a new Access application lets in: addresses or @domains", allowList)
    .addHelpText("after", "\nWith a Cloudflare API token in ACCESS_API_TOKEN, it creates the Access application.");
  const flags = SETTING_FLAGS.map(({ name, flag, parse, meaning }) => {
    const option = command.createOption(flag, `set ${name}, ${meaning}`).argParser(parse);
    command.addOption(option);
    return [name, option.attributeName()] as const;
  });
  const given = command.parse(args, { from: "user" }).opts();
  return {
    accessToken: process.env.ACCESS_API_TOKEN?.trim() || undefined,
    accessAllow: given.accessAllow,
    // npm keeps a --dry-run that comes before the "--" for itself.
    isDryRun: given.dryRun === true || process.env.npm_config_dry_run === "true",
    settings: Object.fromEntries(flags.filter(([, key]) => key in given).map(([name, key]) => [name, given[key]])),
  };
}
