import { CliError } from "./errors.ts";
import { refundgateCommand } from "./program.ts";

const program = refundgateCommand();

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CliError)) throw error;
  program.error(`error: ${error.message}`);
}
