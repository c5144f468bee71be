// A chat backend for signed-in customers: POST /chat with {"message": "..."} answers {"reply": "..."}.
// Needs @openai/agents, OPENAI_API_KEY, REFUNDGATE_URL, REFUNDGATE_API_KEY (a customer-facing agent), and
// SESSION_URL: your shop's endpoint that takes the visitor's cookie and answers {email, emailVerified}.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Agent, MCPServerStreamableHttp, run, setTracingDisabled, user } from "@openai/agents";

const MAX_BODY_BYTES = 4000;
const MAX_CONVERSATIONS = 1000;
const conversations = new Map();

// Traces would hold customers' names and e-mail addresses.
setTracingDisabled(true);

// Anyone can sign up under someone else's address, so only a verified one may name the customer.
async function verifiedAddress(request) {
  const response = await fetch(process.env.SESSION_URL, { headers: { Cookie: request.headers.cookie ?? "" } });
  const session = response.ok ? await response.json() : {};
  return session.emailVerified === true ? session.email : undefined;
}

async function replyTo(address, message) {
  const refundgate = new MCPServerStreamableHttp({
    name: "refundgate",
    url: new URL("/mcp", process.env.REFUNDGATE_URL).href,
    // This header is the confinement. Nothing that the customer or the model writes can change it.
    requestInit: {
      headers: { Authorization: `Bearer ${process.env.REFUNDGATE_API_KEY}`, "Refundgate-Customer": address },
    },
    clientSessionTimeoutSeconds: 60,
  });
  const agent = new Agent({
    name: "Support",
    instructions:
      "You help a signed-in customer with refunds. Follow each answer's nextStep. If anything is unclear, ask.",
    mcpServers: [refundgate],
  });
  await refundgate.connect();
  try {
    const { history, finalOutput } = await run(agent, [...(conversations.get(address) ?? []), user(message)]);
    conversations.set(address, history);
    if (conversations.size > MAX_CONVERSATIONS) conversations.delete(conversations.keys().next().value);
    return finalOutput;
  } finally {
    await refundgate.close();
  }
}

async function answer(request) {
  if (request.method !== "POST" || request.url !== "/chat") return [404, { error: "Use POST /chat." }];
  // Another site's form cannot send JSON, so it cannot chat with the visitor's cookie.
  if (!request.headers["content-type"]?.startsWith("application/json")) return [415, { error: "Send JSON." }];
  if (!(request.headers["content-length"] <= MAX_BODY_BYTES)) return [413, { error: "The message is too long." }];
  const address = await verifiedAddress(request);
  if (!address) return [401, { error: "Sign in, and verify your e-mail address." }];
  const body = await json(request).catch(() => null);
  if (typeof body?.message !== "string") return [400, { error: "message must be text." }];
  return [200, { reply: await replyTo(address, body.message) }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => {
    console.error(error.message);
    return [502, { error: "The chat is not available. Try again shortly." }];
  });
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
});
server.listen(process.env.PORT ?? 3000, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
