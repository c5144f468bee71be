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

/** Holds a port until workerd is about to take it: the Worker's settings need the address beforehand. */
export async function reservePort(wanted: number): Promise<{ port: number; release(): void }> {
  const server = createServer((socket) => socket.destroy());
  const port = await listen(server, wanted);
  return { port, release: () => void server.close() };
}
