/** A problem that the person starting the sandbox can fix. Its message is shown without a stack. */
export class SandboxError extends Error {}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
