/** The record that a provider's stand-in keeps of the API calls that it got. */
export type Call = { method: string; path: string; idempotencyKey?: string; at: number; status: number | "dropped" };

const CALLS_KEPT = 2000;

export function recordCall(calls: Call[], call: Call): void {
  if (calls.length >= CALLS_KEPT) calls.shift();
  calls.push(call);
}
