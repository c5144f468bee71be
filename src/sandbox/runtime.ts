// Nothing here may use Miniflare's getWorker, getD1Database or the like. Their calls block Node until workerd answers,
// while a busy workerd blocks until Node reads its log, and then both wait for ever.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Miniflare, V4WorkerOptions } from "miniflare";
import type { AccessSettings } from "./access/credentials.ts";
import type { Control } from "./database.ts";
import { LOOPBACK } from "./loopback.ts";
import { endWorkerdWithThisProcess } from "./orphan-guard.ts";
import type { Outside } from "./outside.ts";
import { PROJECT_ROOT, type Project } from "./project.ts";
import { WORKER_FILE, withSourceLines } from "./stack-traces.ts";
import { loadMiniflare } from "./tools.ts";

const CONTROL_WORKER = "sandbox-control";
const CRON_PATH = "/cdn-cgi/local/scheduled";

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
  control: Control;
  direct(request: Request): Promise<Response>;
  tickCron(): Promise<void>;
  /** Ends workerd with SIGKILL, whatever it is doing. */
  kill(): Promise<void>;
}

export const storageDirOf = (stateDir: string): string => join(stateDir, "storage");

function describeWorkers({ project, access, outside, vars }: RuntimeOptions, secret: string): V4WorkerOptions[] {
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
    outboundService: { name: accessStandIn.name, entrypoint: "outbound" },
    ...project.workerOptions,
    name: project.name,
    ...source(WORKER_FILE, project.script),
    serviceBindings: { EMAIL: { name: accessStandIn.name, entrypoint: "sendEmail" } },
    bindings: { ...project.vars, ...vars },
  };
  const { d1Databases, queueProducers } = project.workerOptions;
  const control = {
    name: CONTROL_WORKER,
    ...source("control.js", project.controlScript),
    compatibilityDate: project.compatibilityDate,
    d1Databases,
    queueProducers,
    bindings: { SECRET: secret },
  };
  return [accessStandIn, worker, control] as V4WorkerOptions[];
}

function createMiniflare(options: RuntimeOptions, secret: string): Miniflare {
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
      unsafeTriggerHandlers: true,
      handleStructuredLogs: ({ message }: { message: string }) =>
        options.onLog(withSourceLines(options.project.script, message)),
      resourcePersistencePath: storageDirOf(options.stateDir),
      workers: describeWorkers(options, secret),
    }),
  );
}

function connect(miniflare: Miniflare, { name, crons }: Project, secret: string): Runtime {
  async function post(worker: string, path: string, body?: string): Promise<string> {
    const headers = { "MF-Route-Override": worker, Authorization: secret };
    const response = await miniflare.dispatchFetch(`http://${LOOPBACK}${path}`, { method: "POST", headers, body });
    const answer = await response.text();
    if (!response.ok) throw new Error(answer);
    return answer;
  }

  return {
    control: async (order) => JSON.parse(await post(CONTROL_WORKER, "/", JSON.stringify(order))),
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
    async tickCron() {
      for (const cron of crons) {
        await post(name, `${CRON_PATH}?${new URLSearchParams({ cron })}`).catch((cause: unknown) => {
          throw new Error(`The cron run "${cron}" failed.`, { cause });
        });
      }
    },
    kill: () => miniflare.dispose(),
  };
}

export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const secret = randomUUID();
  const miniflare = createMiniflare(options, secret);
  try {
    await miniflare.ready;
    return connect(miniflare, options.project, secret);
  } catch (error) {
    // After a failed start, dispose cleans up and then throws that same failure.
    await miniflare.dispose().catch(() => {});
    throw error;
  }
}
