/** The two variables that say which gateway to call. No message repeats a value: it could be a misplaced key. */
import { CliError } from "./errors.ts";

export interface Target {
  url: string;
  apiKey: string;
  /** The one customer that calls are made for. */
  customer?: string;
}

const LOCAL_HOSTS = ["127.0.0.1", "localhost", "[::1]"];
const PASTED_PATH = /^\/(mcp|v1|admin)?\/?$/;

function required(name: string, meaning: string): string {
  const value = process.env[name]?.trim();
  if (!value) throw new CliError(`${name} is not set. Set it to ${meaning}.`);
  return value;
}

/** `given` is the value of --url, which outranks the variable. */
export function readUrl(given?: string): string {
  const name = given === undefined ? "REFUNDGATE_URL" : "--url";
  const meaning = "the gateway's address, such as https://refunds.example.com";
  const url = URL.parse(given ?? required(name, meaning));
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new CliError(`${name} is not a web address. Set it to ${meaning}.`);
  }
  if (url.username || url.password || url.search || !PASTED_PATH.test(url.pathname)) {
    throw new CliError(`${name} has a path, query or password. Set it to ${meaning}.`);
  }
  if (url.protocol === "http:" && !LOCAL_HOSTS.includes(url.hostname)) {
    throw new CliError(`${name} must start with https://, or the key would travel unencrypted.`);
  }
  return url.origin;
}

export function readApiKey(): string {
  const apiKey = required("REFUNDGATE_API_KEY", "an agent key from the console's Agents page");
  // Checked before any call, so that a provider's secret key set here by mistake is sent nowhere.
  if (!/^rg_[\w.-]+$/.test(apiKey)) {
    throw new CliError(
      "REFUNDGATE_API_KEY is not a Refundgate key. A key starts with rg_ and has no spaces or quotes.",
    );
  }
  return apiKey;
}

export function readTarget(): Target {
  return { url: readUrl(), apiKey: readApiKey() };
}
