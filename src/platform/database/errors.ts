/** D1's errors differ only in their messages. */

/** Such a batch was rolled back, and would be again on the same head. After any other error it may have been written. */
export function violatesConstraint(error: unknown): boolean {
  return error instanceof Error && /SQLITE_CONSTRAINT|constraint failed/.test(error.message);
}

export function isMissingFromSchema(error: unknown): boolean {
  return error instanceof Error && /no such (table|column)|has no column/.test(error.message);
}
