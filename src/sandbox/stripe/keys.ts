import type { Scope } from "./records.ts";
import { Refusal } from "./replies.ts";

export type KeyOptions = { canReadAccount?: boolean; canRefund?: boolean; canReadBalance?: boolean };
export type Caller = Required<KeyOptions> & { scope: Scope };

/** API keys, and the accounts that each may act for. */
export class Keys {
  readonly #callers = new Map<string, Caller>();
  readonly #connections = new Set<string>();

  add(key: string, account: string, options: KeyOptions = {}): void {
    const mode = /^[a-z]+_(test|live)_/.exec(key)?.[1];
    if (!mode) throw new Error("A Stripe key shows its mode in its prefix, as in sk_test_ or rk_live_.");
    const { canReadAccount = true, canRefund = true, canReadBalance = true } = options;
    this.#callers.set(key, {
      scope: { account, livemode: mode === "live" },
      canReadAccount,
      canRefund,
      canReadBalance,
    });
  }

  revoke(key: string): void {
    this.#callers.delete(key);
  }

  connect(platform: string, account: string): void {
    this.#connections.add(`${platform}/${account}`);
  }

  reaches(platform: string, account: string): boolean {
    return platform === account || this.#connections.has(`${platform}/${account}`);
  }

  caller(key: string, account?: string): Caller {
    const caller = this.#callers.get(key);
    if (!caller) throw new Refusal(401, { message: "The API key is missing or not valid." });
    if (!account) return caller;
    if (!this.reaches(caller.scope.account, account)) {
      throw new Refusal(403, { code: "account_invalid", message: `This key has no access to account '${account}'.` });
    }
    return { ...caller, scope: { ...caller.scope, account } };
  }
}
