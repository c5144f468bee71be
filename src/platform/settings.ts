import type { PasskeyRequirement } from "../core/passkeys.ts";
import { Refused } from "../core/refusal.ts";

/** What a transport cannot work without, and how to set it. */
const REQUIRED = {
  PUBLIC_URL: "the address of this gateway, such as https://refunds.example.com",
  ACCESS_TEAM_URL: "your Cloudflare Access team domain, such as https://acme.cloudflareaccess.com",
  ACCESS_AUD: "the audience tag of the Access application that covers /admin",
  OWNER_EMAILS: "the owners' e-mail addresses, separated by commas",
  FORM_SECRET: "a long random secret",
  RECEIPT_SECRET: "a long random secret",
} as const;

const SHORTEST_SECRET = 32;

const malformed = (name: string, expected: string): Refused =>
  Refused.from({ reason: "setting_malformed", name, expected });

/** The Worker's variables and secrets. */
export class Settings {
  readonly #values: Record<string, unknown>;

  constructor(values: object) {
    this.#values = values as Record<string, unknown>;
  }

  optional(name: string): string | null {
    return String(this.#values[name] ?? "").trim() || null;
  }

  required(name: keyof typeof REQUIRED): string {
    const value = this.optional(name);
    if (value === null) throw Refused.from({ reason: "setting_missing", name, expected: REQUIRED[name] });
    if (name.endsWith("_SECRET") && value.length < SHORTEST_SECRET) {
      throw malformed(name, `at least ${SHORTEST_SECRET} random characters`);
    }
    return value;
  }

  origin(name: "PUBLIC_URL" | "ACCESS_TEAM_URL"): string {
    const url = URL.parse(this.required(name));
    if (!url?.protocol.startsWith("http")) throw malformed(name, REQUIRED[name]);
    return url.origin;
  }

  /** Throws for the first setting that is missing or malformed. */
  checkAll(): void {
    for (const name of Object.keys(REQUIRED)) this.required(name as keyof typeof REQUIRED);
    this.origin("PUBLIC_URL");
    this.origin("ACCESS_TEAM_URL");
    void this.mcpOrigins;
    if (this.requirePasskeys !== (this.optional("REQUIRE_PASSKEYS")?.toLowerCase() ?? "live")) {
      throw malformed("REQUIRE_PASSKEYS", "live, all or none. Until it is, every workspace needs passkeys");
    }
  }

  get publicUrl(): string {
    return this.origin("PUBLIC_URL");
  }

  /** What passkeys are bound to. */
  get hostname(): string {
    return new URL(this.publicUrl).hostname;
  }

  /** A value that is not known covers every workspace, so that a typo opens nothing. */
  get requirePasskeys(): PasskeyRequirement {
    const value = this.optional("REQUIRE_PASSKEYS")?.toLowerCase() ?? "live";
    return value === "live" || value === "none" ? value : "all";
  }

  get accessIssuer(): string {
    return this.origin("ACCESS_TEAM_URL");
  }

  get ownerEmails(): string[] {
    return (
      this.optional("OWNER_EMAILS")
        ?.toLowerCase()
        .match(/[^\s,;]+/g) ?? []
    );
  }

  /** The sender of e-mail notifications. Without it there are none. */
  get emailFrom(): string | null {
    return this.optional("EMAIL_FROM");
  }

  /** As a browser sends them. `URL.origin` would not do: it is "null" for an app's own scheme. */
  get mcpOrigins(): string[] {
    return (this.optional("MCP_ALLOWED_ORIGINS")?.match(/[^\s,;]+/g) ?? []).map((entry) => {
      const url = URL.parse(entry);
      if (url?.host && !url.host.includes("*")) return `${url.protocol}//${url.host}`;
      throw malformed(
        "MCP_ALLOWED_ORIGINS",
        "origins such as https://chat.example.com, separated by commas, with no wildcard",
      );
    });
  }

  /** Any value but a plain "no" pauses, so that a typo errs towards sending nothing. */
  get sendsPaused(): boolean {
    return !/^(false|0|no|off)$/i.test(this.optional("SENDS_PAUSED") ?? "no");
  }
}
