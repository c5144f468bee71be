import { Command } from "commander";
import type { Check } from "./checks.ts";

/** Names come from the server, and must not steer the terminal. */
const line = ({ name, ok, detail }: Check): string =>
  `${ok ? "ok  " : "FAIL"}  ${name.padEnd(10)}  ${detail.replace(/\p{Cc}/gu, " ")}`;

async function doctor(options: { json?: boolean }): Promise<void> {
  const { runChecks } = await import("./checks.ts");
  const checks = await runChecks();
  const ok = checks.every((check) => check.ok);
  console.log(options.json ? JSON.stringify({ ok, checks }) : checks.map(line).join("\n"));
  if (!ok) process.exitCode = 1;
}

export function doctorCommand(): Command {
  return new Command("doctor")
    .description("check that an agent with this key can work, and what Cloudflare lets through; changes nothing")
    .option("--json", "print the checks as one JSON line")
    .action(doctor);
}
