#!/usr/bin/env node
import { Command } from "commander";
import { devCommand } from "./dev.ts";

await new Command("refundgate")
  .description("The refund tool that a merchant can safely give to an AI agent")
  .addCommand(devCommand())
  .parseAsync();
