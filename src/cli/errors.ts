/** A problem that the person running a command can fix. Its message is shown without a stack. */
export class CliError extends Error {}

/** The key is customer-facing, and the call named none. */
export class CustomerRequired extends CliError {}
