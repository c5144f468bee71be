/** What a bookkeeper must know before trusting a total: the currencies it leaves out, and the rows that may still fail. */
import { andList, figure } from "../../core/english.ts";
import type { Connection } from "../../core/policy/policy.ts";
import type { Export } from "../../features/reports/operations/reports.ts";
import type { Job } from "../../platform/jobs/queries.ts";
import { providerKind } from "../../providers/registry.ts";

const codes = (currencies: string[]): string => andList(currencies.map((code) => code.toUpperCase()).sort());

/** Only imports count what they skip, so finding nothing does not prove that nothing was skipped. */
export function skippedCurrencies({ id, currencies }: Connection, jobs: Job[]): string[] {
  const seen = jobs.filter(({ connectionId }) => connectionId === id).flatMap((job) => Object.keys(job.skipped ?? {}));
  return [...new Set(seen)].filter((currency) => !currencies.includes(currency));
}

/** Null if the connection takes every currency that its provider has. */
export function coverageWords(connection: Connection, jobs: Job[]): string | null {
  const { name, provider, currencies } = connection;
  if (providerKind(provider).currencies?.every((currency) => currencies.includes(currency))) return null;
  const skipped = skippedCurrencies(connection, jobs);
  if (skipped.length === 0)
    return `${name} covers ${codes(currencies)}. Payments in other currencies are skipped, and so are their refunds.`;
  return (
    `${name} skipped payments in ${codes(skipped)}, so their refunds are missing from these figures. It covers only ` +
    `${codes(currencies)}. To count another currency, add it to the connection under Settings.`
  );
}

export function notesOn({ jobs, pendingCount }: Export, connections: Connection[]): string[] {
  const pending = `Direct refunds that are still pending: ${figure(pendingCount)}. They are marked in the "pending" column, count in the total, and may still fail.`;
  const coverage = connections.flatMap((connection) => coverageWords(connection, jobs) ?? []);
  return pendingCount > 0 ? [pending, ...coverage] : coverage;
}

/** For the end of a download's name, since programs rely on the CSV's columns and their values. */
export function namePartsOn({ jobs, pendingCount }: Export, connections: Connection[]): string[] {
  const skipped = [...new Set(connections.flatMap((connection) => skippedCurrencies(connection, jobs)))].sort();
  return [
    ...(pendingCount > 0 ? [`${pendingCount}-pending`] : []),
    ...(skipped.length > 0 ? [`skipped-${skipped.join("-").toUpperCase()}`] : []),
  ];
}
