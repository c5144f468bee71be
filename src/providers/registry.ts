import type { ProviderName } from "../core/policy/policy.ts";
import { clip } from "./clip/kind.ts";
import type { ProviderKind } from "./provider.ts";
import { stripe } from "./stripe/kind.ts";

export const PROVIDERS: Record<ProviderName, ProviderKind> = { stripe, clip };
