import { Forbidden } from "./errors.ts";

export type OptionalPermission =
  | "Balance"
  | "Checkout Sessions"
  | "Credit Notes"
  | "Customers"
  | "Early Fraud Warnings"
  | "Invoices"
  | "Products"
  | "Reviews"
  | "Subscriptions"
  | "Transfers";

/** Reads that a key need not be allowed. Being refused one never stops a refund. */
export class OptionalReads {
  readonly #missing: Set<string>;

  constructor(missing: readonly string[]) {
    this.#missing = new Set(missing);
  }

  /** Null without the permission. Any other failure fails the read. */
  async attempt<Result>(permission: OptionalPermission, read: () => Promise<Result>): Promise<Result | null> {
    if (this.#missing.has(permission)) return null;
    try {
      return await read();
    } catch (problem) {
      if (!(problem instanceof Forbidden)) throw problem;
      this.#missing.add(permission);
      return null;
    }
  }

  /** Reads again without the expansion, if that is refused. */
  async expanding<Result>(
    permission: OptionalPermission,
    path: string,
    read: (expand: string[]) => Promise<Result>,
  ): Promise<Result> {
    return (await this.attempt(permission, () => read([path]))) ?? read([]);
  }
}
