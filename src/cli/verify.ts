import { readFile } from "node:fs/promises";
import { Command, Option } from "commander";
import { base64url, createLocalJWKSet, type JSONWebKeySet, jwtVerify } from "jose";
import { JWKS_PATH } from "../core/paths.ts";
import { RECEIPT_TYPE, type ReceiptClaims } from "../core/refund/receipt.ts";
import { isoTime } from "../core/time/calendar.ts";
import { readUrl } from "./environment.ts";
import { CliError } from "./errors.ts";

async function readText(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new CliError(`Cannot read ${file} (${error.code}).`);
  });
  return new TextDecoder().decode(bytes).trim();
}

interface Options {
  keys?: string;
  url?: string;
  json?: boolean;
}

/** Never from the address inside the receipt: a forger would name their own. */
async function readKeys({ keys: file, url }: Options): Promise<ReturnType<typeof createLocalJWKSet>> {
  const source = file ?? readUrl(url) + JWKS_PATH;
  try {
    const text = file
      ? await readText(file)
      : await (await fetch(source, { redirect: "manual", signal: AbortSignal.timeout(15_000) })).text();
    return createLocalJWKSet(JSON.parse(text) as JSONWebKeySet);
  } catch (error) {
    throw error instanceof CliError ? error : new CliError(`No public keys could be read from ${source}.`);
  }
}

async function claimsOf(text: string, keys: ReturnType<typeof createLocalJWKSet>): Promise<ReceiptClaims> {
  const receipt: string = text.startsWith("{") ? JSON.parse(text).receipt : text;
  const { payload } = await jwtVerify<ReceiptClaims>(receipt, keys, { algorithms: ["EdDSA"], typ: RECEIPT_TYPE });
  // Base64 ignores spaces and the spare bits of its last character, so a changed file could otherwise pass.
  const signature = receipt.split(".")[2] ?? "";
  if (base64url.encode(base64url.decode(signature)) !== signature) throw new Error("its signature was altered");
  return payload;
}

async function verify(file: string, options: Options): Promise<void> {
  const text = await readText(file);
  const claims = await claimsOf(text, await readKeys(options)).catch((error: Error) => {
    if (options.json) console.log(JSON.stringify({ valid: false, reason: error.message }));
    throw new CliError(`${file} is not a valid receipt for these keys: ${error.message}.`);
  });
  if (options.json) {
    console.log(JSON.stringify({ valid: true, ...claims }));
    return;
  }
  const { refund, approvedBy, signedWithPasskeyBy, iss, iat, meaning } = claims;
  console.log(`Valid. Issued by ${iss} at ${isoTime(iat * 1000)}.`);
  console.log(
    `Refund ${refund.id} of ${refund.amountDisplay} (${refund.mode} mode) was ${refund.status.replaceAll("_", " ")}.`,
  );
  if (refund.replacedBy) console.log(`A smaller refund, ${refund.replacedBy}, was made in its place.`);
  if (approvedBy.length > 0) console.log(`Approved by ${approvedBy.join(" and ")}.`);
  if (signedWithPasskeyBy) console.log(`Signed with a passkey by ${signedWithPasskeyBy.join(" and ")}.`);
  console.log(meaning);
}

export function verifyCommand(): Command {
  return new Command("verify")
    .description("check a signed receipt")
    .argument("<file>", "the receipt, from the console or the API")
    .option("--url <address>", "the gateway whose keys to check it with; by default REFUNDGATE_URL")
    .addOption(new Option("--keys <file>", `a saved copy of ${JWKS_PATH}, to check offline`).conflicts("url"))
    .option("--json", "print the result and the whole receipt as one JSON line")
    .action(verify);
}
