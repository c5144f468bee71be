import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { LOOPBACK, refuseForeignRequest } from "./loopback.ts";
import { listen } from "./ports.ts";
import { repeat } from "./repeat.ts";

const TICK_MS = 100;

export interface StandIn {
  fetch(request: Request): Promise<Response>;
  tick(): Promise<void>;
}

export interface HostOptions {
  /** Whether an error from `fetch` means that the caller must get no answer at all. */
  dropsConnection(error: unknown): boolean;
  onError(error: unknown): void;
}

export interface HostedStandIn {
  url: string;
  close(): void;
}

/** The server's own request only resembles a Request, and `new Request(request)` rejects it. */
async function standardRequest(request: Request): Promise<Request> {
  const { url, method, headers } = request;
  const body = method === "GET" || method === "HEAD" ? null : await request.arrayBuffer();
  return new Request(url, { method, headers: [...headers], body });
}

/** Serves a provider's stand-in on a free local port and keeps its clock running. */
export async function hostStandIn(standIn: StandIn, options: HostOptions): Promise<HostedStandIn> {
  // An idle connection closed from this side would look like a lost request to the Worker.
  const server = createServer({ keepAliveTimeout: 0 });
  const port = await listen(server, 0);
  const listener = getRequestListener(
    async (request, { incoming }) => {
      try {
        return refuseForeignRequest(request, port) ?? (await standIn.fetch(await standardRequest(request)));
      } catch (error) {
        if (options.dropsConnection(error)) {
          incoming.socket.destroy();
          return RESPONSE_ALREADY_SENT;
        }
        options.onError(error);
        return new Response("The stand-in failed. See the sandbox's log.\n", { status: 500 });
      }
    },
    { overrideGlobalObjects: false },
  );
  server.on("request", listener);
  const stopTicking = repeat(TICK_MS, () => standIn.tick(), options.onError);
  return {
    url: `http://${LOOPBACK}:${port}`,
    close() {
      stopTicking();
      server.close();
      server.closeAllConnections();
    },
  };
}
