import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { exportJWK, generateKeyPair, type JWK } from "jose";
import { errorCode, SandboxError } from "./errors.ts";

/** Made once for each state folder. None of them is good anywhere else. */
export interface SandboxSecrets {
  agentKey: string;
  customerAgentKey: string;
  recorderKey: string;
  stripeKey: string;
  stripeWebhookSecret: string;
  secondStripeKey: string;
  secondStripeWebhookSecret: string;
  noticeSecret: string;
  clipKey: string;
  formSecret: string;
  receiptSecret: string;
  sessionSecret: string;
  accessAudience: string;
  accessKey: JWK;
}

export interface StateFolder {
  path: string;
  release(): void;
}

const random = (encoding: "hex" | "base64" | "base64url") => randomBytes(32).toString(encoding);

export async function newSigningKey(): Promise<JWK> {
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  return { ...(await exportJWK(privateKey)), alg: "RS256", kid: random("hex") };
}

export async function loadSecrets(stateDir: string): Promise<SandboxSecrets> {
  const file = join(stateDir, "secrets.json");
  const saved: Partial<SandboxSecrets> = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  const secrets: SandboxSecrets = {
    agentKey: `rg_test_${random("base64url")}`,
    customerAgentKey: `rg_test_${random("base64url")}`,
    recorderKey: `rg_test_${random("base64url")}`,
    stripeKey: `sk_test_${random("hex")}`,
    stripeWebhookSecret: `whsec_${random("hex")}`,
    secondStripeKey: `sk_test_${random("hex")}`,
    secondStripeWebhookSecret: `whsec_${random("hex")}`,
    noticeSecret: `whsec_${random("base64")}`,
    clipKey: `test_${randomUUID()}`,
    formSecret: random("hex"),
    receiptSecret: random("hex"),
    sessionSecret: random("hex"),
    accessAudience: random("hex"),
    accessKey: saved.accessKey ?? (await newSigningKey()),
    ...saved,
  };
  writeFileSync(`${file}.new`, JSON.stringify(secrets, null, 2), { mode: 0o600 });
  renameSync(`${file}.new`, file);
  return secrets;
}

function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

function lock(folder: string): string {
  const file = join(folder, "lock");
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (existsSync(file) && !isRunning(Number(readFileSync(file, "utf8")))) rmSync(file);
    writeFileSync(file, String(process.pid), { flag: "wx" });
    return file;
  } catch (error) {
    if (!existsSync(file)) throw new SandboxError(`Cannot use ${folder} as the state folder (${errorCode(error)}).`);
    throw new SandboxError(
      `The state folder ${folder} is in use by another sandbox (process ${readFileSync(file, "utf8")}). ` +
        `Stop it, or choose another folder with --state. If no sandbox is running, delete ${file}.`,
    );
  }
}

/** Takes a folder for this sandbox alone. Without a path it is a temporary one, removed on release. */
export function claimStateFolder(stateDir: string | undefined): StateFolder {
  const path = stateDir === undefined ? mkdtempSync(join(tmpdir(), "refundgate-")) : resolve(stateDir);
  const lockFile = lock(path);
  const release = () => {
    process.off("exit", release);
    rmSync(stateDir === undefined ? path : lockFile, { recursive: true, force: true, maxRetries: 3 });
  };
  process.on("exit", release);
  return { path, release };
}
