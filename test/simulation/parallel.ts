/** Shares one seed's histories among processes. A history that fails, crashes or hangs stops none of the others. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

const WORKER = join(import.meta.dirname, "worker.ts");
const LONGEST_HISTORY_MS = 120_000;

/** `index` is the history's place among its seed's, which fast-check takes as a path. */
type Outcome = { index: number; reached?: Record<string, number>; violation?: string };

type Run = { seed: number; runs: number; workers: number };

/** Plays `first` and every `workers`th history after it, in a new process whenever the last has died. */
async function playShare(run: Run, first: number, onOutcome: (outcome: Outcome) => void) {
  let next = first;
  while (next < run.runs) {
    const child = fork(WORKER, [JSON.stringify({ ...run, first: next })], { execArgv: [] });
    const stop = () => child.kill("SIGKILL");
    const watchdog = setTimeout(stop, LONGEST_HISTORY_MS);
    let hasStarted = false;
    child.on("message", (message: Outcome | "started") => {
      watchdog.refresh();
      hasStarted = true;
      if (message === "started") return;
      next += run.workers;
      onOutcome(message);
    });
    const [code, signal] = await once(child, "close");
    clearTimeout(watchdog);
    if (!hasStarted) throw new Error("The simulation could not start");
    if (next >= run.runs) return;
    onOutcome({ index: next, violation: child.killed ? "it never ended" : `its process died (${code ?? signal})` });
    next += run.workers;
  }
}

/** Counts the events that were reached, and gives the command that replays each failing history. */
export async function playInParallel(run: Run, report = (_line: string) => {}) {
  const reached: Record<string, number> = {};
  const failures: string[] = [];
  let played = 0;
  const onOutcome = (outcome: Outcome) => {
    for (const [type, times] of Object.entries(outcome.reached ?? {})) reached[type] = (reached[type] ?? 0) + times;
    if (outcome.violation !== undefined) {
      failures.push(`npm run simulate -- --seed ${run.seed} --path ${outcome.index}    # ${outcome.violation}`);
      report(`FAILED ${failures.at(-1)}`);
    }
    if (++played % 1000 === 0)
      report(`${played} histories, ${failures.length} failed, ${Math.round(process.uptime())} s`);
  };
  await Promise.all(Array.from({ length: run.workers }, (_, first) => playShare(run, first, onOutcome)));
  return { reached, failures, played };
}
