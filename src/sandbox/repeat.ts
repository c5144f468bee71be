/** Runs a task again and again, never overlapping, until the returned function is called. */
export function repeat(pauseMs: number, task: () => Promise<void>, onError: (error: unknown) => void): () => void {
  let stopped = false;
  let timer = setTimeout(run, pauseMs);

  async function run(): Promise<void> {
    try {
      await task();
    } catch (error) {
      if (!stopped) onError(error);
    }
    if (!stopped) timer = setTimeout(run, pauseMs);
  }

  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
