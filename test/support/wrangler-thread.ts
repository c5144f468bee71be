/**
 * The real wrangler, loaded once in a thread that then runs one command after another. Starting it as a program takes
 * most of a second, and a deploy runs ten commands.
 */
import { once } from "node:events";
import { createRequire, registerHooks } from "node:module";
import { Readable } from "node:stream";
import { parentPort, Worker, workerData } from "node:worker_threads";

const THREAD = "wrangler";

/** These keep wrangler from calling anything but Cloudflare's API. Its banner looks for a newer version. */
export const NO_OTHER_CALLS = {
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};

export function startWranglerThread(env) {
  const thread = new Worker(import.meta.filename, { workerData: THREAD, env, execArgv: [] });
  return {
    async run(args, { env, input = "" }) {
      thread.postMessage({ args, env, input });
      const [result] = await once(thread, "message");
      return result;
    },
    stop: () => thread.terminate(),
  };
}

// wrangler does not export the function that its command line calls, and remembers the first output file that it is given.
const ADDED_EXPORT = "exports.main = (args) => { outputFilePath = undefined; return main(args); };";

function loadMain() {
  const hooks = registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (!url.endsWith("wrangler-dist/cli.js")) return loaded;
      return { ...loaded, source: `${loaded.source}\n${ADDED_EXPORT}` };
    },
  });
  const { main } = createRequire(import.meta.url)("wrangler");
  hooks.deregister();
  return main;
}

if (workerData === THREAD) {
  const main = loadMain();
  parentPort.on("message", async ({ args, env, input }) => {
    const result = { status: 0, stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      process[stream].write = (text) => {
        result[stream] += text;
        return true;
      };
    }
    process.env = env;
    Object.defineProperty(process, "stdin", { value: Readable.from([input]), configurable: true });
    await main(args).catch(() => (result.status = 1));
    parentPort.postMessage(result);
  });
}
