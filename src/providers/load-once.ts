/**
 * For code that a cold Worker should not run until it is needed. What was loaded is kept, and not the promise of it,
 * because workerd does not let one request wait on a promise that belongs to another.
 */
export function loadOnce<Loaded>(load: () => Promise<Loaded>): () => Promise<Loaded> {
  let loaded: Loaded | undefined;
  return async () => {
    loaded ??= await load();
    return loaded;
  };
}
