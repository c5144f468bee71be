import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const identity = { name: "test", version: "1.0.0" };
const withKey = (key: string) => ({ requestInit: { headers: { Authorization: `Bearer ${key}` } } });

async function connected(client, transport) {
  await client.connect(transport);
  // With the list cached, a client checks every result against its output schema.
  await client.listTools();
  return client;
}

/** The official clients, in each era of the protocol that they speak. */
export const MCP_CLIENTS = {
  "v1 client": (url: string, key: string) =>
    connected(new ClientV1(identity), new TransportV1(new URL("/mcp", url), withKey(key))),
  "v2 client, 2025 protocol": (url: string, key: string) =>
    connected(new Client(identity), new StreamableHTTPClientTransport(new URL("/mcp", url), withKey(key))),
  "v2 client, 2026 protocol": (url: string, key: string) =>
    connected(
      new Client(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
      new StreamableHTTPClientTransport(new URL("/mcp", url), withKey(key)),
    ),
};

export async function callTool(client, name: string, input: object) {
  const result = await client.callTool({ name, arguments: input });
  return result.isError ? { isError: true, ...JSON.parse(result.content[0].text) } : result.structuredContent;
}
