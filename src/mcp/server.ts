/**
 * The tools on the SDK's low-level server. Its high-level one would check input first and answer in its own words;
 * here every refusal has the code and advice that HTTP gives.
 */

import {
  type CallToolResult,
  createMcpHandler,
  type Tool as ListedTool,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from "@modelcontextprotocol/server";
import manifest from "../../package.json" with { type: "json" };
import { refusalFor } from "../platform/operations/failures.ts";
import { type AgentActor, isForCustomer } from "../platform/operations/operation.ts";
import type { Services } from "../platform/services.ts";
import { listed } from "./listing.ts";
import { runTool, TOOLS } from "./tools.ts";

interface Caller {
  services: Services;
  actor: AgentActor;
}

const toolLists = new Map<boolean, ListedTool[]>();

function toolsFor(actor: AgentActor): ListedTool[] {
  const forCustomer = isForCustomer(actor);
  const tools = toolLists.get(forCustomer) ?? TOOLS.map((tool) => listed(tool, forCustomer));
  toolLists.set(forCustomer, tools);
  return tools;
}

async function callTool(
  { services, actor }: Caller,
  name: string,
  input: Record<string, unknown>,
): Promise<CallToolResult> {
  const tool = TOOLS.find((candidate) => candidate.name === name);
  if (!tool)
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      `No such tool. The tools are: ${TOOLS.map((each) => each.name).join(", ")}.`,
    );
  try {
    const result = await runTool(tool, services, actor, input);
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: { ...result } };
  } catch (error) {
    const refusal = refusalFor(services, error, isForCustomer(actor) ? "customer" : "agent");
    // No structured content: older clients check it against the output schema even on errors.
    return { isError: true, content: [{ type: "text", text: JSON.stringify(refusal) }] };
  }
}

const handler = createMcpHandler(({ authInfo }) => {
  const caller = authInfo?.extra?.caller as Caller;
  const server = new Server(
    { name: "refundgate", version: manifest.version },
    {
      capabilities: { tools: { listChanged: false } },
      instructions: "Find a payment, request an exact refund, and check it. People approve refunds; no tool can.",
    },
  );
  server.setRequestHandler("tools/list", () => ({ tools: toolsFor(caller.actor) }));
  server.setRequestHandler("tools/call", ({ params }) => callTool(caller, params.name, params.arguments ?? {}));
  return server;
});

export function serveMcp(request: Request, parsedBody: unknown, caller: Caller): Promise<Response> {
  const authInfo = { token: "", clientId: caller.actor.agent.id, scopes: [], extra: { caller } };
  return handler.fetch(request, { authInfo, parsedBody });
}
