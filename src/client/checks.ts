/** Checks made before anything is sent. No message repeats a value, which could be a misplaced key. */
import { invalid } from "./error.ts";
import type { Customer } from "./types.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
/** 24 days. Timers fire at once when asked for much more. */
const LONGEST_MS = 24 * 24 * 60 * 60 * 1000;

export function baseUrl(text: string): string {
  if (!URL.canParse(text)) throw invalid("url", "must be the gateway's address, such as https://refunds.example.com.");
  const url = new URL(text);
  if (url.protocol !== "https:" && !(url.protocol === "http:" && LOOPBACK.test(url.hostname))) {
    throw invalid("url", "must begin with https://, unless the gateway is on this machine.");
  }
  if (url.username || url.password || url.search || url.hash) {
    throw invalid("url", "must have no user name, password, query or fragment.");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** A runtime that refuses a header quotes it in the error, so a malformed key must not get that far. */
export function bearerKey(text: string): string {
  const key = typeof text === "string" ? text.trim() : "";
  if (!/^rg_[\w.-]+$/.test(key))
    throw invalid("apiKey", "must be a key that begins with rg_test_ or rg_live_, or a customer token.");
  return key;
}

/** A missing customer must never become a call for everyone, nor one entry of a list become two. */
export function customerHeader(customer: Customer): string {
  const names: unknown = typeof customer === "string" ? customer.split(",") : customer;
  const isName = (name: unknown): boolean => typeof name === "string" && /^ *[!-+\--~]+ *$/.test(name);
  if (Array.isArray(names) && names.length > 0 && names.every(isName)) return names.join(",");
  throw invalid(
    "customer",
    "must be e-mail addresses or provider customer ids, in ASCII. For other addresses, use createCustomerToken.",
  );
}

export function duration(timeoutMs: number): number {
  if (typeof timeoutMs === "number" && timeoutMs > 0 && timeoutMs <= LONGEST_MS) return timeoutMs;
  throw invalid("timeoutMs", "must be a positive number of milliseconds, at most 24 days.");
}

export function retryCount(maxRetries: number): number {
  if (Number.isInteger(maxRetries) && maxRetries >= 0) return maxRetries;
  throw invalid("maxRetries", "must be a whole number, 0 or more.");
}

/** URLs resolve "." and ".." even when they are percent-encoded, so those are refused. */
export function segment(field: string, id: string): string {
  if (typeof id !== "string" || /^\.{0,2}$|\p{Cs}/u.test(id)) throw invalid(field, "must be an id.");
  return encodeURIComponent(id);
}
