/** What saving an agent's settings would cancel or break. It takes the change's own input, and writes nothing. */

import { counted } from "../../../core/english.ts";
import { isGrant } from "../../../core/policy/credentials.ts";
import type { Agent } from "../../../core/policy/policy.ts";
import type { Credential } from "../../../platform/database/policy.ts";
import { readOperation } from "../../../platform/operations/operation.ts";
import { findAgent, saveAgent } from "./agents.ts";
import { type Consequences, previewAgent } from "./consequences.ts";

/** A customer-facing agent refuses each call that names no customer, and an OAuth app has no way to name one. */
function lossOfAccess(agent: Agent, credentials: Credential[], now: number): Consequences | null {
  const apps = credentials.filter(isGrant);
  const keys = credentials.filter((each) => !isGrant(each) && now < (each.expiresAt ?? Infinity));
  if (apps.length + keys.length === 0) return null;
  const effects = [
    apps.length > 0 &&
      `${counted(apps.length, "OAuth app")} connected to this agent will stop working, because an app cannot name a customer.`,
    keys.length > 0 &&
      `Calls with this agent's ${counted(keys.length, "key")} will be refused, unless your code names a customer in each. That includes checking or canceling a request that it has already made.`,
    "Making the agent internal again lets them back in. To have both, keep this agent and add a customer-facing one.",
  ];
  return {
    question: `Make ${agent.name} customer-facing?`,
    effects: effects.filter((effect) => effect !== false),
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
    const isBecomingCustomerFacing = agent.kind === "agent" && agent.faces === "staff";
    return together(cancellations, isBecomingCustomerFacing ? lossOfAccess(agent, credentials, services.now()) : null);
  },
});
