import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { beforeEach, describe } from "vitest";

/** The headless shell is the same browser without its windows, and takes a third of the processor time. */
const PROGRAM_NAMES = [
  "chromium-headless-shell",
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
];

const NO_BROWSER =
  "Chromium was not found. Install it (on Debian: apt-get install chromium-headless-shell) or set CHROMIUM_PATH to the program.";

function findChromium(): string | undefined {
  const { CHROMIUM_PATH, PATH = "" } = process.env;
  if (CHROMIUM_PATH && !existsSync(CHROMIUM_PATH)) throw new Error(`CHROMIUM_PATH does not exist: ${CHROMIUM_PATH}`);
  const candidates = PROGRAM_NAMES.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  return CHROMIUM_PATH || candidates.find((path) => existsSync(path));
}

/** Like `describe`, for tests that need Chromium. Without it they are skipped, or under CI they fail. */
export function describeWithBrowser(name: string, body: () => void): void {
  if (findChromium()) {
    describe(name, body);
  } else if (process.env.CI) {
    describe(name, () => {
      beforeEach(() => {
        throw new Error(NO_BROWSER);
      });
      body();
    });
  } else {
    process.stderr.write(`Skipping "${name}". ${NO_BROWSER}\n`);
    describe.skip(name, body);
  }
}

export async function launchBrowser(): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error(NO_BROWSER);
  return chromium.launch({
    executablePath,
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-gpu",
      "--disable-software-rasterizer",
      // Fewer processes to start and to pass messages between.
      "--in-process-gpu",
      // No page lives long enough to repay an optimizing compiler.
      "--js-flags=--no-opt --no-maglev",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });
}
