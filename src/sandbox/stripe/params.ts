import type { Metadata } from "./records.ts";
import { BadParameter } from "./replies.ts";

const LARGEST_AMOUNT = 99_999_999;

/** A form-encoded body or query string, with Stripe's validation. */
export class Params {
  readonly #values: URLSearchParams;

  constructor(encoded: string) {
    this.#values = new URLSearchParams(encoded);
    this.#values.sort();
  }

  /** Equal for equal parameters, in whatever order they were sent. */
  fingerprint(): string {
    return this.#values.toString();
  }

  allowOnly(names: readonly string[]): void {
    for (const key of this.#values.keys()) {
      const name = key.split("[", 1)[0] ?? key;
      if (name !== "expand" && !names.includes(name)) {
        throw new BadParameter(name, `Received unknown parameter: ${name}`, "parameter_unknown");
      }
    }
  }

  text(name: string): string | undefined {
    return this.#values.get(name) ?? undefined;
  }

  oneOf<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const value = this.text(name);
    const choice = choices.find((candidate) => candidate === value);
    if (value !== choice) throw new BadParameter(name, `Invalid ${name}: must be one of ${choices.join(", ")}`);
    return choice;
  }

  flag(name: string): boolean {
    return this.oneOf(name, ["true", "false"]) === "true";
  }

  integer(name: string, least = 0, most = Number.MAX_SAFE_INTEGER): number | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    if (!/^-?\d+$/.test(value) || Number(value) < least || Number(value) > most) {
      const message = `Invalid ${name}: must be an integer from ${least} to ${most}`;
      throw new BadParameter(name, message, "parameter_invalid_integer");
    }
    return Number(value);
  }

  amount(name: string): number | undefined {
    const amount = this.integer(name, 1);
    if (amount !== undefined && amount > LARGEST_AMOUNT) {
      throw new BadParameter(name, `The ${name} must be no more than ${LARGEST_AMOUNT}.`, "amount_too_large");
    }
    return amount;
  }

  /** Reads both `name[]=` and `name[0]=`. */
  list(name: string): string[] {
    return this.#members(name).map(([, value]) => value);
  }

  /** The sent metadata laid over `existing`. An empty value deletes its key, and `metadata=` deletes them all. */
  metadata(existing: Metadata = {}): Metadata {
    const kept = this.text("metadata") === "" ? [] : Object.entries(existing);
    const entries = [...new Map([...kept, ...this.#members("metadata")])].filter(([, value]) => value !== "");
    const isInvalid = ([key, value]: [string, string]): boolean => !/^[^[\]]{1,40}$/.test(key) || value.length > 500;
    if (entries.length > 50 || entries.some(isInvalid)) {
      const message = "Metadata takes 50 keys of up to 40 characters without brackets, and values of up to 500.";
      throw new BadParameter("metadata", message);
    }
    return Object.fromEntries(entries);
  }

  #members(name: string): [string, string][] {
    return [...this.#values]
      .filter(([key]) => key.startsWith(`${name}[`))
      .map(([key, value]) => [key.slice(name.length + 1, -1), value]);
  }
}

export function missing(name: string): never {
  throw new BadParameter(name, `Missing required param: ${name}.`, "parameter_missing");
}
