import { Command } from "commander";
import { readTarget } from "./environment.ts";

async function mcp(): Promise<void> {
  const target = readTarget();
  const { runBridge } = await import("./bridge.ts");
  await runBridge(target);
}

export function mcpCommand(): Command {
  return new Command("mcp")
    .description("relay MCP between standard input and the gateway, for clients that only start local servers")
    .action(mcp);
}
