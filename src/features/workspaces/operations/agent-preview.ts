/** What saving an agent's settings would cancel or break. It takes the change's own input, and writes nothing. */

import { counted } from "../../../core/english.ts";
import { isGrant } from "../../../core/policy/credentials.ts";
import type { Agent } from "../../../core/policy/policy.ts";
import type { Credential } from "../../../platform/database/policy.ts";
import { readOperation } from "../../../platform/operations/operation.ts";
import { findAgent, saveAgent } from "./agents.ts";
import { type Consequences, previewAgent } from "./consequences.ts";

/** An OAuth app has no way to name a customer, so a customer-facing agent refuses all its calls. */
function lossOfApps(agent: Agent, credentials: Credential[]): Consequences | null {
  const apps = credentials.filter(isGrant);
  if (apps.length === 0) return null;
  return {
    question: `Make ${agent.name} customer-facing?`,
    effects: [
      `${counted(apps.length, "OAuth app")} connected to this agent will stop working, because an app cannot name a customer.`,
      "Calls with the agent's keys will also be refused, unless your code names a customer in each.",
      "Making the agent internal again lets them back in. To have both, keep this agent and add a customer-facing one.",
    ],
    yes: "Yes, make it customer-facing",
  };
}

/** One page asks about both. */
function together(first: Consequences | null, second: Consequences | null): Consequences | null {
  if (!first || !second) return first ?? second;
  return {
    question: `${first.question} ${second.question}`,
    effects: [...first.effects, ...second.effects],
    yes: "Yes, save both changes",
  };
}

export const previewAgentChange = readOperation({
  allow: ["admin"],
  input: saveAgent.input.shape,
  async run(services, actor, input): Promise<Consequences | null> {
    const cancellations = await previewAgent(services, actor, input);
    if (input.faces !== "customers") return cancellations;
    const { agent, credentials } = await findAgent(services, actor, input.agentId);
    return together(cancellations, agent.faces === "staff" ? lossOfApps(agent, credentials) : null);
  },
});
