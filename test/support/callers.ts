/** For testing programs that call the gateway: a proxy to put in front of it, and a way to run them. */
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import type { TestContext } from "vitest";
import { onTestFinished } from "vitest";

export interface Exchange {
  method: string;
  path: string;
  body: string;
  answer?: { status: number; type: string; body: string };
}

/** Stands in for the proxy's usual work on one call. `forward` reaches the gateway and does not reply. */
export type Fault = (response: ServerResponse, forward: () => Promise<unknown>) => unknown;

/** Lasts for one test. Each fault takes one call, in order; later calls pass through. */
export async function startProxy(target: string, faults: Fault[] = []) {
  const seen: Exchange[] = [];
  const server = createServer(async (request, response) => {
    const exchange: Exchange = { method: request.method, path: request.url, body: await text(request) };
    const fault = faults[seen.push(exchange) - 1];
    const forward = async () => {
      const headers = Object.entries(request.headers).filter(([name]) =>
        /^(authorization|content-type|refundgate-customer)$/.test(name),
      );
      const init = { method: exchange.method, headers, body: exchange.body || undefined, redirect: "manual" };
      const reply = await fetch(target + exchange.path, init);
      exchange.answer = { status: reply.status, type: reply.headers.get("Content-Type"), body: await reply.text() };
      return exchange.answer;
    };
    try {
      if (fault) return await fault(response, forward);
      const { status, type, body } = await forward();
      response.writeHead(status, { "Content-Type": type }).end(body);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

export const preload = (source: string) => ["--import", `data:text/javascript,${encodeURIComponent(source)}`];

/** Node arguments that make "refundgate" mean the client's source, so that no build is needed. */
export const CLIENT_FROM_SOURCE = preload(`
  import { registerHooks } from "node:module";
  const client = ${JSON.stringify(new URL("../../src/client/index.ts", import.meta.url).href)};
  registerHooks({ resolve: (name, context, next) => next(name === "refundgate" ? client : name, context) });
`);

/** Runs a program with only the given environment. It rejects on a failing exit code. */
export function runProgram(program: string, args: string[], env: Record<string, string>) {
  const running = promisify(execFile)(program, args, { env: { PATH: process.env.PATH, ...env } });
  onTestFinished(() => void running.child.kill());
  return running;
}

/** Some examples need jq or python3. Without it they are skipped, except under CI, where they fail. */
export function skipWithout(program: string, context: Pick<TestContext, "skip">) {
  const isMissing = Boolean(spawnSync(program, ["--version"]).error);
  context.skip(
    isMissing && !process.env.CI,
    `${program} was not found. Install it (on Debian: apt-get install ${program}).`,
  );
}
