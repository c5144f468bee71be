import { join } from "node:path";
import type { Miniflare, V4WorkerOptions } from "miniflare";
import type { AccessSettings } from "./access/credentials.ts";
import { LOOPBACK } from "./loopback.ts";
import { endWorkerdWithThisProcess } from "./orphan-guard.ts";
import type { Outside } from "./outside.ts";
import { PROJECT_ROOT, type Project } from "./project.ts";
import { loadMiniflare } from "./tools.ts";

export type Database = Awaited<ReturnType<Miniflare["getD1Database"]>>;

const QUEUE_BATCH_LIMIT = 100;

export interface RuntimeOptions {
  project: Project;
  access: AccessSettings;
  outside: Outside;
  stateDir: string;
  vars: Record<string, string>;
  onLog(line: string): void;
}

/** One workerd process, holding the real Worker and the Access stand-in. */
export interface Runtime {
  db: Database;
  direct(request: Request): Promise<Response>;
  sendToQueue(binding: string, bodies: unknown[]): Promise<void>;
  tickCron(): Promise<void>;
  /** Ends workerd with SIGKILL, whatever it is doing. */
  kill(): Promise<void>;
}

export const storageDirOf = (stateDir: string): string => join(stateDir, "storage");

function describeWorkers({ project, access, outside, vars }: RuntimeOptions): V4WorkerOptions[] {
  const source = (file: string, contents: string) => ({
    modulesRoot: PROJECT_ROOT,
    modules: [{ type: "ESModule" as const, path: join(PROJECT_ROOT, file), contents }],
  });
  const accessStandIn = {
    name: "access-stand-in",
    ...source("access.js", project.accessScript),
    compatibilityDate: project.compatibilityDate,
    compatibilityFlags: ["nodejs_compat"],
    bindings: { SETTINGS: access },
    serviceBindings: { WORKER: project.name, ...outside },
    // A socket of its own keeps Miniflare's control routes and headers off the sandbox's address.
    unsafeDirectSockets: [{ host: LOOPBACK, port: access.port }],
  };
  const worker = {
    ...project.workerOptions,
    name: project.name,
    ...source("worker.js", project.script),
    bindings: { ...project.vars, ...vars },
    outboundService: { name: accessStandIn.name, entrypoint: "outbound" },
  };
  return [accessStandIn, worker] as V4WorkerOptions[];
}

function createMiniflare(options: RuntimeOptions): Miniflare {
  const { Miniflare, NoOpLog, convertV4MiniflareOptions } = loadMiniflare();
  endWorkerdWithThisProcess();
  return new Miniflare(
    convertV4MiniflareOptions({
      host: LOOPBACK,
      port: 0,
      cf: false,
      telemetry: { enabled: false },
      log: new NoOpLog(),
      logRequests: false,
      unsafeLocalExplorer: false,
      unsafeTriggerHandlers: false,
      handleStructuredLogs: ({ message }: { message: string }) => options.onLog(message),
      resourcePersistencePath: storageDirOf(options.stateDir),
      workers: describeWorkers(options),
    }),
  );
}

async function connect(miniflare: Miniflare, { name, crons }: Project): Promise<Runtime> {
  return {
    db: await miniflare.getD1Database("DB", name),
    async direct(request) {
      const response = await miniflare.dispatchFetch(request.url, {
        method: request.method,
        headers: [...request.headers, ["MF-Route-Override", name]],
        body: request.body ? await request.arrayBuffer() : undefined,
        redirect: "manual",
      });
      const body = response.body ? await response.arrayBuffer() : null;
      return new Response(body, { status: response.status, headers: [...response.headers] });
    },
    async sendToQueue(binding, bodies) {
      const queue = await miniflare.getQueueProducer(binding, name);
      for (let start = 0; start < bodies.length; start += QUEUE_BATCH_LIMIT) {
        await queue.sendBatch(bodies.slice(start, start + QUEUE_BATCH_LIMIT).map((body) => ({ body })));
      }
    },
    async tickCron() {
      const worker = await miniflare.getWorker(name);
      for (const cron of crons) {
        const { outcome } = await worker.scheduled({ cron, scheduledTime: new Date() });
        if (outcome !== "ok") throw new Error(`The cron run "${cron}" ended with: ${outcome}`);
      }
    },
    kill: () => miniflare.dispose(),
  };
}

export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const miniflare = createMiniflare(options);
  try {
    return await connect(miniflare, options.project);
  } catch (error) {
    // After a failed start, dispose cleans up and then throws that same failure.
    await miniflare.dispose().catch(() => {});
    throw error;
  }
}
