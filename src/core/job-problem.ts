/** Why a job is not making progress. It is stored as a code with facts, and worded only here. */
import { type ConnectionProblem, connectionProblemWords } from "./connection-problem.ts";
import type { Sentence } from "./refund/causes.ts";
import { type Shortage, shortageWords } from "./storage.ts";

export type JobProblem =
  | { code: "provider_problem"; problem: ConnectionProblem }
  | ({ code: "storage_low" } & Shortage)
  | { code: "ledger_busy" }
  /** `error` is as it would be logged. */
  | { code: "internal_error"; error: string }
  /** A try ended without reporting, as when the Worker runs out of memory or CPU time. */
  | { code: "interrupted" }
  | Sentence;

/** Payments that a job passed over, so that it could go on with the rest. */
export interface LeftOut {
  count: number;
  /** The provider's ids of the latest few. */
  ids: string[];
  /** None of them was made before this. */
  madeSince: number;
  /** When the latest was left out. */
  at: number;
}

export function jobProblemWords(problem: JobProblem): string {
  switch (problem.code) {
    case "provider_problem":
      return connectionProblemWords(problem.problem);
    case "storage_low":
      return shortageWords(problem);
    case "ledger_busy":
      return "The database was closed or busy. The job will try again.";
    case "internal_error":
      return `The last try failed, and the job will try again. The error was: ${problem.error}`;
    case "interrupted":
      return "The last try was cut short, perhaps by the Worker's limit on memory or CPU time. The job will try again.";
    case "sentence":
      return problem.text;
  }
}
