/** A problem that the person running a command can fix. Its message is shown without a stack. */
export class CliError extends Error {}
