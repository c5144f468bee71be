import { randomInt } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import { errorCode, SandboxError } from "./errors.ts";
import { LOOPBACK } from "./loopback.ts";

/** Listens on 127.0.0.1 and returns the port, which is a free one when 0 is given. */
export async function listen(server: Server, port: number): Promise<number> {
  try {
    await once(server.listen(port, LOOPBACK), "listening");
  } catch (error) {
    const problem = errorCode(error) === "EADDRINUSE" ? "is already in use" : `cannot be opened (${errorCode(error)})`;
    throw new SandboxError(`Port ${port} ${problem}. Choose another with --port, or --port 0 for any free one.`);
  }
  return (server.address() as AddressInfo).port;
}

/** Below those that the system hands out by itself, any of which could be taken in the moment after its release. */
const SPARE_PORTS = { from: 20_000, to: 32_000 };

async function listenOnSparePort(server: Server, triesLeft = 20): Promise<number> {
  try {
    return await listen(server, randomInt(SPARE_PORTS.from, SPARE_PORTS.to));
  } catch (error) {
    if (triesLeft === 0) throw error;
    return listenOnSparePort(server, triesLeft - 1);
  }
}

/** Holds a port until workerd is about to take it: the Worker's settings need the address beforehand. */
export async function reservePort(wanted: number): Promise<{ port: number; release(): void }> {
  const server = createServer((socket) => socket.destroy());
  const port = wanted === 0 ? await listenOnSparePort(server) : await listen(server, wanted);
  return { port, release: () => void server.close() };
}
