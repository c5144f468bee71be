import { Command } from "commander";
import { AGENT_CLIENTS, type AgentClient, setupFor } from "../core/policy/agent-setup.ts";
import { readApiKey, readUrl } from "./environment.ts";
import { CliError } from "./errors.ts";

const letters = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");

function clientNamed(name: string): AgentClient {
  const client = AGENT_CLIENTS.find((known) => letters(known) === letters(name));
  if (!client) throw new CliError(`Name one of these clients: ${AGENT_CLIENTS.join(", ")}.`);
  return client;
}

function config(words: string[], options: { json?: boolean; showKey?: boolean }): void {
  const client = clientNamed(words.join(""));
  const setup = setupFor(client, { url: readUrl(), apiKey: options.showKey ? readApiKey() : undefined });
  if (options.json) {
    console.log(JSON.stringify({ client, ...setup }));
    return;
  }
  // The steps go to standard error, so that the output can be redirected into a file.
  console.error(`${setup.label}: ${setup.steps}\n`);
  console.log(setup.config);
}

export function configCommand(): Command {
  return new Command("config")
    .description("print the setup for an MCP client")
    .argument("[client...]", AGENT_CLIENTS.join(", "))
    .usage("[options] <client>")
    .option("--show-key", "put REFUNDGATE_API_KEY itself into the configuration")
    .option("--json", "print the steps and the configuration as one JSON line")
    .action(config);
}
