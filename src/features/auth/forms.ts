/** Access sends its cookie on cross-site requests too, so every change proves that it came from our own page. */
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { sha256Hex } from "../../core/ids.ts";
import { Refused } from "../../core/refusal.ts";
import type { Settings } from "../../platform/settings.ts";

export function formTokenFor(settings: Settings, email: string): string {
  return bytesToHex(hmac(sha256, utf8ToBytes(settings.required("FORM_SECRET")), utf8ToBytes(email)));
}

export function checkFormPost(settings: Settings, email: string, origin: string | undefined, token: unknown): void {
  if (origin !== settings.publicUrl) {
    throw new Refused("forbidden", `Changes are only taken from pages of ${settings.publicUrl}. Nothing was changed.`);
  }
  // Hashes are compared, so the time taken says nothing of the token.
  if (typeof token !== "string" || sha256Hex(token) !== sha256Hex(formTokenFor(settings, email))) {
    throw new Refused(
      "forbidden",
      "This form is out of date or was not yours. Load the page again. Nothing was changed.",
    );
  }
}

/** A URL that a form names is followed only if it is a page of this console. */
export function consoleAddress(settings: Settings, address: unknown): string | undefined {
  const url = typeof address === "string" ? URL.parse(address, settings.publicUrl) : null;
  if (url?.origin !== settings.publicUrl || !url.pathname.startsWith("/admin/")) return undefined;
  // The `done` message would be out of date by the time that anyone came back.
  url.searchParams.delete("done");
  return url.pathname + url.search;
}
