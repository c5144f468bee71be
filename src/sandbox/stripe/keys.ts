import type { Permissions } from "./permissions.ts";
import type { Scope } from "./records.ts";
import { Refusal } from "./replies.ts";

export type KeyOptions = Permissions & {
  /** The separate permissions for calls on a connected account. The same as the key's own unless given. */
  connect?: Permissions;
  /** False is short for lacking Accounts. */
  canReadAccount?: boolean;
  /** False is short for having Charges and Refunds read-only. */
  canRefund?: boolean;
};
export type Caller = { scope: Scope; permissions: Permissions };

/** API keys, and the accounts that each may act for. */
export class Keys {
  readonly #callers = new Map<string, Caller & { connect: Permissions }>();
  readonly #connections = new Set<string>();

  add(key: string, account: string, options: KeyOptions = {}): void {
    const mode = /^[a-z]+_(test|live)_/.exec(key)?.[1];
    if (!mode) throw new Error("A Stripe key shows its mode in its prefix, as in sk_test_ or rk_live_.");
    const { lacks = [], readOnly = [], canReadAccount = true, canRefund = true } = options;
    const permissions: Permissions = {
      lacks: canReadAccount ? lacks : [...lacks, "Accounts"],
      readOnly: canRefund ? readOnly : [...readOnly, "Charges and Refunds"],
    };
    const connect = options.connect ?? permissions;
    this.#callers.set(key, {
      scope: { account, livemode: mode === "live" },
      permissions,
      // No permission lets a restricted key read a connected account itself.
      connect: key.startsWith("rk_") ? { ...connect, lacks: [...(connect.lacks ?? []), "Accounts"] } : connect,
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
    if (account === caller.scope.account) return caller;
    return { scope: { ...caller.scope, account }, permissions: caller.connect };
  }
}
