import { join } from "node:path";
import { inspect } from "node:util";
import type { JWTPayload } from "jose";
import { type AccessSettings, cookieName, SIGN_IN_PATH, sessionFor, signToken } from "./access/credentials.ts";
import { ClipStandIn } from "./clip/stand-in.ts";
import { type Control, type Database, databaseBehind } from "./database.ts";
import { hostStandIn } from "./host-stand-in.ts";
import { openJournal } from "./journal.ts";
import { LOOPBACK } from "./loopback.ts";
import { migrate } from "./migrate.ts";
import { NotificationReceiver } from "./notifications/receiver.ts";
import { outsideOf } from "./outside.ts";
import { reservePort } from "./ports.ts";
import { loadProject, type Project } from "./project.ts";
import { repeat } from "./repeat.ts";
import { type RuntimeOptions, startRuntime, storageDirOf } from "./runtime.ts";
import { openSecondAccount } from "./second-account.ts";
import { seedSandbox } from "./seed.ts";
import { claimStateFolder, loadSecrets, newSigningKey } from "./state.ts";
import { ConnectionDropped, StripeStandIn } from "./stripe/stand-in.ts";
import { CLIP_ACCOUNT_ID, OWNER_EMAIL, STRIPE_ACCOUNT_ID, workerVars } from "./worker-vars.ts";

export type { SandboxSecrets } from "./state.ts";

export interface SandboxOptions {
  /** Default: a free one. */
  port?: number;
  /** The name in its address. Browsers refuse passkeys at the default, 127.0.0.1. */
  hostname?: "localhost";
  /** Default: a temporary folder, removed at close. */
  stateDir?: string;
  /** Extra or overriding Worker variables and secrets. */
  vars?: Record<string, string>;
  /** With false there is no sample workspace, and the fields of `Seeded` are empty. */
  seed?: boolean;
  /** The pause between cron runs. Default: 5000. With 0 only `tickCron` runs it. */
  cronMs?: number;
  /** A handler on this machine that gets each signed webhook. */
  forwardWebhooks?: string;
  /** Returns a changed copy of the project, to run another Worker in the same surroundings. */
  adapt?: (project: Project) => Promise<Project>;
  /** Default: standard error. */
  onLog?: (line: string) => void;
}

export interface Seeded {
  agentKey: string;
  customerAgentKey: string;
  recorderKey: string;
  workspaceId: string;
  stripeConnectionId: string;
  clipConnectionId: string;
  agentId: string;
  samplePaymentId: string;
  sampleRefundId: string;
}

interface SignIn {
  /** A Cookie header value that signs in the owner. */
  adminCookie: string;
  cookieFor(email: string): string;
  /** A link that signs in (by default the owner) and then opens a page of the console or the sandbox. */
  signInUrl(path: string, email?: string): string;
  /** Signs exactly these claims with the Access stand-in's key, or with a stranger's key under the same id. */
  accessToken(claims: JWTPayload, options?: { wrongKey?: boolean }): Promise<string>;
}

interface Restart {
  /** Without it, cron runs under way finish first. */
  kill?: boolean;
  /** They stay for later restarts. */
  vars?: Record<string, string>;
  /** Runs while no process has the stored files open. */
  whileStopped?(storageDir: string): void;
}

interface WorkerControls {
  /** Stays valid across `restartWorker`. */
  db: Database;
  /** Reaches the real Worker without the Access stand-in. Redirects are not followed. */
  direct(path: string, init?: RequestInit): Promise<Response>;
  sendToQueue(binding: string, bodies: unknown[]): Promise<void>;
  tickCron(): Promise<void>;
  /** Queued messages are lost. */
  restartWorker(options?: Restart): Promise<void>;
}

export interface Sandbox extends Seeded, SignIn, WorkerControls {
  url: string;
  /** The ACCESS_AUD that the Worker expects. The issuer is `url`. */
  accessAudience: string;
  stripeUrl: string;
  stripeKey: string;
  /** The key of an account that no workspace has at first. */
  secondStripeKey: string;
  /** What NOTICE_WEBHOOK holds. */
  noticeSecret: string;
  stripe: StripeStandIn;
  clipUrl: string;
  clipKey: string;
  clip: ClipStandIn;
  close(): Promise<void>;
}

type Cleanup = () => void | Promise<void>;

const NOT_SEEDED: Seeded = {
  agentKey: "",
  customerAgentKey: "",
  recorderKey: "",
  workspaceId: "",
  stripeConnectionId: "",
  clipConnectionId: "",
  agentId: "",
  samplePaymentId: "",
  sampleRefundId: "",
};

function signInHelpers(access: AccessSettings): SignIn {
  const cookieFor = (email: string) => `${cookieName(access)}=${sessionFor(access, email)}`;
  return {
    adminCookie: cookieFor(OWNER_EMAIL),
    cookieFor,
    signInUrl: (next, email = OWNER_EMAIL) =>
      `${access.url}${SIGN_IN_PATH}?${new URLSearchParams({ token: sessionFor(access, email), next })}`,
    async accessToken(claims, { wrongKey } = {}) {
      const { signingKey } = access;
      return signToken(claims, wrongKey ? { ...(await newSigningKey()), kid: signingKey.kid } : signingKey);
    },
  };
}

async function startWorker(options: RuntimeOptions, cleanups: Cleanup[]): Promise<WorkerControls> {
  let { vars } = options;
  let runtime = await startRuntime(options);
  let restarted: Promise<unknown> = Promise.resolve();
  let cronFinished: Promise<unknown> = Promise.resolve();
  cleanups.push(() => restarted.then(() => runtime.kill()));
  const control: Control = (order) => restarted.then(() => runtime.control(order));
  const db = databaseBehind(control);
  await migrate(db, options.project.migrations);

  return {
    db,
    direct: (path, init) => restarted.then(() => runtime.direct(new Request(options.access.url + path, init))),
    async sendToQueue(binding, bodies) {
      await control({ do: "send", binding, bodies });
    },
    tickCron() {
      const run = restarted.then(() => runtime.tickCron());
      cronFinished = Promise.allSettled([cronFinished, run]).then(() => {});
      return run;
    },
    restartWorker(changes = {}) {
      const restart = Promise.all([restarted, changes.kill || cronFinished]).then(async () => {
        await runtime.kill();
        changes.whileStopped?.(storageDirOf(options.stateDir));
        vars = { ...vars, ...changes.vars };
        runtime = await startRuntime({ ...options, vars });
      });
      restarted = Promise.allSettled([restart]);
      return restart;
    },
  };
}

async function assemble(options: SandboxOptions, cleanups: Cleanup[], close: Sandbox["close"]): Promise<Sandbox> {
  const { seed = true, cronMs = 5000, onLog = (line: string) => console.error(line) } = options;
  const onError = (error: unknown) => onLog(inspect(error));

  const { port, release: releasePort } = await reservePort(options.port ?? 0);
  cleanups.push(releasePort);
  const { path: stateDir, release: releaseState } = claimStateFolder(options.stateDir);
  cleanups.push(releaseState);
  const [secrets, project] = await Promise.all([loadSecrets(stateDir), loadProject().then(options.adapt)]);
  const { stripeKey, secondStripeKey, noticeSecret, clipKey, sessionSecret, accessAudience } = secrets;

  const stripe = new StripeStandIn(openJournal(join(stateDir, "stripe.jsonl")));
  stripe.addKey(stripeKey, STRIPE_ACCOUNT_ID);
  const dropsConnection = (error: unknown) => error instanceof ConnectionDropped;
  const { url: stripeUrl, close: closeStripe } = await hostStandIn(stripe, { dropsConnection, onError });
  cleanups.push(closeStripe);

  const clip = new ClipStandIn(openJournal(join(stateDir, "clip.jsonl")));
  clip.addCredential(clipKey, CLIP_ACCOUNT_ID);
  const { url: clipUrl, close: closeClip } = await hostStandIn(clip, { dropsConnection, onError });
  cleanups.push(closeClip);

  const url = `http://${options.hostname ?? LOOPBACK}:${port}`;
  const access = { url, port, sessionSecret, audience: accessAudience, signingKey: secrets.accessKey };
  const vars = { ...workerVars({ url, stripeUrl, clipUrl }, secrets), ...options.vars };
  openSecondAccount(stripe, url, secrets);
  const outside = outsideOf(stripe, new NotificationReceiver(options.forwardWebhooks), secrets);
  releasePort();
  const worker = await startWorker({ project, access, outside, stateDir, vars, onLog }, cleanups);

  const providers = { stripeUrl, stripeKey, secondStripeKey, stripe, clipUrl, clipKey, clip };
  const sandbox = { url, accessAudience, noticeSecret, ...providers, ...signInHelpers(access), ...worker, close };
  const seeded = seed ? await seedSandbox(sandbox, secrets) : NOT_SEEDED;
  if (cronMs > 0) cleanups.push(repeat(cronMs, worker.tickCron, onError));
  return { ...sandbox, ...seeded };
}

/** Runs the real Worker in workerd on 127.0.0.1, with stand-ins for everything outside it. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const cleanups: Cleanup[] = [];
  const close = async (): Promise<void> => {
    const cleanup = cleanups.pop();
    if (!cleanup) return;
    try {
      await cleanup();
    } finally {
      await close();
    }
  };
  try {
    return await assemble(options, cleanups, close);
  } catch (error) {
    await close();
    throw error;
  }
}
