/** A Durable Object's synchronous storage, on a map. `beforeUse` may throw, as the real one can. */
export function journalStorageOn(rows: Map<string, unknown>, beforeUse = (_isWrite: boolean) => {}) {
  let undo = null;
  const write = (key, change) => {
    beforeUse(true);
    if (undo && !undo.has(key)) undo.set(key, rows.get(key));
    return change();
  };
  return {
    get(key) {
      beforeUse(false);
      return rows.get(key);
    },
    put: (key, value) => write(key, () => rows.set(key, value)),
    delete: (key) => write(key, () => rows.delete(key)),
    transaction(work) {
      if (undo) return work();
      undo = new Map();
      try {
        work();
      } catch (error) {
        for (const [key, value] of undo) value === undefined ? rows.delete(key) : rows.set(key, value);
        throw error;
      } finally {
        undo = null;
      }
    },
    bytes: () => [...rows.values()].flat().reduce((sum, value) => sum + (value.entries?.length ?? 0), 0),
  };
}
