import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

/** The conformance suite cannot send a key, so it calls the gateway through this. */
export async function startKeyProxy(gatewayUrl: string, key: string) {
  const gateway = new URL(gatewayUrl);
  const server = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${key}` };
    // Only the proxy's own name is translated. A foreign Host or Origin is for the gateway to refuse.
    if (headers.host === own.host) headers.host = gateway.host;
    if (headers.origin === own.origin) headers.origin = gateway.origin;
    const forwarded = request(gateway, { method: incoming.method, path: incoming.url, headers }, (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(outgoing);
    });
    forwarded.on("error", () => outgoing.destroy());
    outgoing.on("close", () => forwarded.destroy());
    incoming.pipe(forwarded);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const own = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return { url: own.origin, close: () => server.close().closeAllConnections() };
}
