import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { Config } from "./resources.ts";
import { DeployError, type Wrangler } from "./wrangler.ts";

export interface Deployment {
  workerName: string;
  versionId: string;
  workersDevUrl: string | null;
}

const deployRecord = z.object({
  type: z.literal("deploy"),
  worker_name: z.string(),
  version_id: z.string(),
  targets: z.array(z.string()).default([]),
});

/** The copy lies beside wrangler.toml so that its paths mean the same. wrangler.toml itself is never changed. */
async function deployWith(wrangler: Wrangler, config: Config, flags: string[], env?: NodeJS.ProcessEnv): Promise<void> {
  const copy = `.wrangler-${randomUUID()}.json`;
  writeFileSync(copy, JSON.stringify(config));
  try {
    await wrangler.converse(["deploy", "--config", copy, ...flags], env);
  } finally {
    rmSync(copy);
  }
}

export async function buildOnly(wrangler: Wrangler, config: Config): Promise<void> {
  await deployWith(wrangler, config, ["--dry-run"]);
}

/** `records` is what wrangler wrote to its output file, one JSON object to a line. */
export function readDeployment(records: string): Deployment {
  const lines = records.split("\n").filter(Boolean);
  const record = lines.map((line) => deployRecord.safeParse(JSON.parse(line)).data).findLast(Boolean);
  // wrangler also exits with 0 when one of its questions is answered with no.
  if (!record) throw new DeployError("wrangler did not deploy a new version.");
  const host = record.targets
    .map((target) => /^(?:https:\/\/)?([\w.-]+\.workers\.dev)$/.exec(target)?.[1])
    .find(Boolean);
  return {
    workerName: record.worker_name,
    versionId: record.version_id,
    workersDevUrl: host ? `https://${host}` : null,
  };
}

/** Puts the code live. wrangler creates any missing queue or KV namespace on the way. `settings` pass through a file, so none may be confidential. */
export async function upload(
  wrangler: Wrangler,
  config: Config,
  settings: Record<string, string>,
): Promise<Deployment> {
  // A build system that asks for wrangler's record still gets it.
  const { WRANGLER_OUTPUT_FILE_PATH: askedFile, WRANGLER_OUTPUT_FILE_DIRECTORY: askedFolder } = process.env;
  const recordFile = askedFile || join(askedFolder || tmpdir(), `wrangler-output-${randomUUID()}.json`);
  const settingsFile = join(tmpdir(), `refundgate-settings-${randomUUID()}.json`);
  writeFileSync(settingsFile, JSON.stringify(settings));
  const flags = Object.keys(settings).length > 0 ? ["--secrets-file", settingsFile] : [];
  try {
    await deployWith(wrangler, config, flags, { WRANGLER_OUTPUT_FILE_PATH: recordFile });
    return readDeployment(existsSync(recordFile) ? readFileSync(recordFile, "utf8") : "");
  } finally {
    rmSync(settingsFile);
    if (!askedFile && !askedFolder) rmSync(recordFile, { force: true });
  }
}
