/** D1's errors differ only in their messages. */

/** SQLite or the binding refused the batch, so nothing in it was written. After any other error it may have been. */
export function wasRolledBack(error: unknown): boolean {
  return (
    isMissingFromSchema(error) ||
    (error instanceof Error && /SQLITE_|constraint failed|D1_TYPE_ERROR/.test(error.message))
  );
}

/** The database could not work just then. That says nothing of the batch, nor of an earlier try at it. */
export function isUnavailable(error: unknown): boolean {
  const codes = /SQLITE_(BUSY|LOCKED|NOMEM|IOERR|FULL|INTERRUPT|READONLY|CANTOPEN|CORRUPT)/;
  return error instanceof Error && codes.test(error.message);
}

export function isMissingFromSchema(error: unknown): boolean {
  return error instanceof Error && /no such (table|column)|has no column/.test(error.message);
}
