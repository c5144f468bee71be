// An OpenAI Agents SDK agent with Refundgate's MCP tools. It can request a refund, and cannot approve one.
// Usage: node openai-agent.mjs "Refund 25 dollars of order 55432"
// Needs @openai/agents, OPENAI_API_KEY, REFUNDGATE_URL and REFUNDGATE_API_KEY.
import { Agent, MCPServerStreamableHttp, run, setTracingDisabled } from "@openai/agents";

const message = process.argv[2];
if (!message) throw new Error('Usage: node openai-agent.mjs "Refund 25 dollars of order 55432"');

// Traces would hold customers' names and e-mail addresses.
setTracingDisabled(true);

const refundgate = new MCPServerStreamableHttp({
  name: "refundgate",
  url: new URL("/mcp", process.env.REFUNDGATE_URL).href,
  requestInit: { headers: { Authorization: `Bearer ${process.env.REFUNDGATE_API_KEY}` } },
  // A status check can wait 25 seconds for a change.
  clientSessionTimeoutSeconds: 60,
});

const agent = new Agent({
  name: "Support",
  instructions: "You handle refunds. Follow each answer's nextStep. If the payment or the amount is unclear, ask.",
  mcpServers: [refundgate],
});

await refundgate.connect();
try {
  console.log((await run(agent, message)).finalOutput);
} finally {
  await refundgate.close();
}
