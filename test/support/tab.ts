/** A person's tab on the console. Set SCREENSHOTS to a folder to keep a picture of every page that is inspected. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect } from "vitest";
import { launchBrowser } from "./browser.ts";
import type { Gateway } from "./gateway.ts";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const AXE_OPTIONS = { preload: false, resultTypes: ["violations"] };

export const PHONE = { viewport: { width: 390, height: 700 }, colorScheme: "light" } as const;
export const DESK = { viewport: { width: 1280, height: 850 }, colorScheme: "dark" } as const;

export class Tab {
  page: Page;
  #url: string;
  #blocked: string[] = [];

  constructor(page: Page, url: string) {
    this.page = page;
    this.#url = url;
    page.setDefaultTimeout(15_000);
    page.on("console", (line) => line.text().includes("Content Security Policy") && this.#blocked.push(line.text()));
  }

  visit = (path: string) => this.page.goto(this.#url + path);
  press = (name: string | RegExp) => this.page.getByRole("button", { name, exact: true }).click();
  follow = (name: string | RegExp) => this.page.getByRole("link", { name }).first().click();
  unfold = (name: string) => this.page.locator("summary", { hasText: name }).first().click();
  fill = (label: string, value: string) => this.page.getByLabel(label).first().fill(value);
  sees = (text: string | RegExp) => this.page.getByText(text).first().waitFor();
  text = () => this.page.locator("main").innerText();

  /** Accessible, in the width, with no markup come alive. */
  async inspect(name: string) {
    const { page } = this;
    await page.waitForLoadState();
    if (await page.evaluate(() => !window.axe)) await page.evaluate(AXE);
    const found = await page.evaluate(
      async (options) => ({
        axe: (await window.axe.run(options)).violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        overflows: document.documentElement.scrollWidth > innerWidth,
        injected: document.querySelectorAll("#injected, body script, script:not([src]), main img").length,
      }),
      AXE_OPTIONS,
    );
    expect({ ...found, blocked: this.#blocked }, name).toEqual({ axe: [], overflows: false, injected: 0, blocked: [] });
    const path = `${process.env.SCREENSHOTS}/${page.viewportSize().width}-${name}.png`;
    if (process.env.SCREENSHOTS) await page.screenshot({ path, fullPage: true });
  }
}

/** Runs in the page. A test presses at once, and means the page that is there. */
function skipArrivalGuard() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(".just-arrived::after { animation: none !important }");
  document.adoptedStyleSheets = [sheet];
}

/** With `guardsArrival`, or without script, each new page takes no press for a moment, as it does for people. */
type TabOptions = BrowserContextOptions & { guardsArrival?: boolean };

/** One browser for the suite. Gives a function that signs a person in, in a window of their own. */
export function useTabs(gateway: Gateway) {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  return async ({ guardsArrival, ...options }: TabOptions, email?: string) => {
    const context = await browser.newContext(options);
    if (!guardsArrival) await context.addInitScript(skipArrivalGuard);
    const tab = new Tab(await context.newPage(), gateway.sandbox.url);
    await tab.page.goto(gateway.sandbox.signInUrl("/admin", email));
    return tab;
  };
}
