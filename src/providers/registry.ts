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

export function providerNames(): [string, ...string[]] {
  return Object.keys(PROVIDERS) as [string, ...string[]];
}
