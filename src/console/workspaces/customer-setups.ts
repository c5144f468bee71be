import type { AgentSetup } from "../../core/policy/agent-setup.ts";

/** For an agent that customers talk to. The merchant's code names the customer, so no desktop client fits. */
export function customerSetups(url: string): AgentSetup[] {
  const client = `import { Refundgate } from "refundgate";

const refundgate = new Refundgate({
  url: ${JSON.stringify(url)},
  apiKey: process.env.REFUNDGATE_API_KEY,
});
const customer = "jane@sample.example"; // Whoever is signed in`;
  return [
    {
      label: "From your backend",
      steps: "Every call through this client sees one customer's payments and refunds, and nobody else's.",
      config: `${client}

const { data } = await refundgate.forCustomer(customer).listPayments({});`,
    },
    {
      label: "Over HTTP or MCP",
      steps: `Send both headers with every call, to /v1 or to ${url}/mcp.`,
      config: `curl ${url}/v1/payments \\
  -H "Authorization: Bearer $REFUNDGATE_API_KEY" \\
  -H "Refundgate-Customer: jane@sample.example"`,
    },
    {
      label: "For a host that takes no header",
      steps: `Make a token for each conversation, and give the host ${url}/mcp with it as the bearer token. It lasts an hour.`,
      config: `${client}

const { token } = await refundgate.createCustomerToken({ customer });`,
    },
  ];
}
