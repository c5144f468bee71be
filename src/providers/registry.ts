import { clip } from "./clip/kind.ts";
import type { ProviderKind } from "./provider.ts";
import { stripe } from "./stripe/kind.ts";

/** The one list of providers. Each name is stored with its connections, so it never changes. */
export const PROVIDERS: Record<string, ProviderKind> = { stripe, clip };

export function providerKind(name: string): ProviderKind {
  const kind = Object.entries(PROVIDERS).find(([listed]) => listed === name)?.[1];
  if (!kind) throw new Error(`This version of Refundgate has no provider named "${name}".`);
  return kind;
}

/** A pace that suits every provider, for when it is not known which one is meant. */
export function slowestRefundsPerSecond(): number {
  return Math.min(...Object.values(PROVIDERS).map(({ limits }) => limits.refundsPerSecond));
}

export function providerNames(): [string, ...string[]] {
  return Object.keys(PROVIDERS) as [string, ...string[]];
}
