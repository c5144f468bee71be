import { Command } from "commander";
import { configCommand } from "./config.ts";
import { devCommand } from "./dev.ts";
import { doctorCommand } from "./doctor.ts";
import { drillCommand } from "./drill.ts";
import { mcpCommand } from "./mcp.ts";
import { verifyCommand } from "./verify.ts";
import { VERSION } from "./version.ts";

const ENVIRONMENT_HELP = `
Environment:
  REFUNDGATE_URL      the gateway's address, such as https://refunds.example.com
  REFUNDGATE_API_KEY  an agent key

The exit code is 0 on success and 1 on any failure.`;

export function refundgateCommand(): Command {
  return new Command("refundgate")
    .description("The refund tool that a merchant can safely give to an AI agent")
    .version(VERSION)
    .addHelpText("afterAll", ENVIRONMENT_HELP)
    .addCommand(devCommand())
    .addCommand(doctorCommand())
    .addCommand(drillCommand())
    .addCommand(configCommand())
    .addCommand(mcpCommand())
    .addCommand(verifyCommand());
}
