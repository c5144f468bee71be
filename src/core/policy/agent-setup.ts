/** What to paste into each MCP client, for the console and the command line alike. */
export const AGENT_CLIENTS = [
  "claude-desktop",
  "claude-code",
  "chatgpt",
  "cursor",
  "vscode",
  "windsurf",
  "jetbrains",
  "cline",
] as const;

export type AgentClient = (typeof AGENT_CLIENTS)[number];

export interface SetupTarget {
  /** The deployment's address, without /mcp. */
  url: string;
  apiKey?: string | undefined;
}

export interface AgentSetup {
  label: string;
  steps: string;
  config: string;
}

interface Recipe {
  label: string;
  steps: string;
  /** What stands in for the key when none is given, and what the reader must do about it. */
  missingKey?: { text: string; step: string };
  config(url: string, key: string): string;
}

const SET_VARIABLE = "Set REFUNDGATE_API_KEY to the agent key before you start the client.";
const PLACEHOLDER = { text: "YOUR_AGENT_KEY", step: "Replace YOUR_AGENT_KEY with the agent key." };
const SHELL_VARIABLE = { text: `\${REFUNDGATE_API_KEY}`, step: SET_VARIABLE };
const EDITOR_VARIABLE = { text: `\${env:REFUNDGATE_API_KEY}`, step: SET_VARIABLE };
const NEEDS_COMMAND =
  "It needs the package installed with npm install --global; give the command's full path if the client cannot find it.";

const file = (entry: object, section = "mcpServers") => JSON.stringify({ [section]: { refundgate: entry } }, null, 2);
const headers = (key: string) => ({ Authorization: `Bearer ${key}` });
const remote = (url: string, key: string) => ({ url: `${url}/mcp`, headers: headers(key) });
const bridge = (url: string, key: string) =>
  file({ command: "refundgate", args: ["mcp"], env: { REFUNDGATE_URL: url, REFUNDGATE_API_KEY: key } });

const RECIPES: Record<AgentClient, Recipe> = {
  "claude-desktop": {
    label: "Claude Desktop",
    steps:
      "In Claude's settings, add a custom connector with the public address {mcp} and sign in. " +
      `To use a key instead, add this to claude_desktop_config.json and restart Claude. ${NEEDS_COMMAND}`,
    missingKey: PLACEHOLDER,
    config: bridge,
  },
  "claude-code": {
    label: "Claude Code",
    steps: "Add this to .mcp.json in your project.",
    missingKey: SHELL_VARIABLE,
    config: (url, key) => file({ type: "http", ...remote(url, key) }),
  },
  chatgpt: {
    label: "ChatGPT",
    steps:
      "In ChatGPT's settings, add a connector with this address, choose OAuth and sign in. " +
      "ChatGPT takes no key, and needs a public HTTPS address.",
    config: (url) => `${url}/mcp`,
  },
  // Cursor is reported to ignore configured headers when a server also offers OAuth, so its key goes by the bridge.
  cursor: {
    label: "Cursor",
    steps: `Add this to .cursor/mcp.json. ${NEEDS_COMMAND}`,
    missingKey: EDITOR_VARIABLE,
    config: bridge,
  },
  vscode: {
    label: "VS Code",
    steps: "Add this to .vscode/mcp.json.",
    missingKey: EDITOR_VARIABLE,
    config: (url, key) => file({ type: "http", ...remote(url, key) }, "servers"),
  },
  windsurf: {
    label: "Windsurf",
    steps: "Add this to ~/.codeium/windsurf/mcp_config.json.",
    missingKey: EDITOR_VARIABLE,
    config: (url, key) => file({ serverUrl: `${url}/mcp`, headers: headers(key) }),
  },
  jetbrains: {
    label: "JetBrains AI Assistant",
    steps: `Add this under Settings, AI Assistant, MCP. ${NEEDS_COMMAND}`,
    missingKey: PLACEHOLDER,
    config: bridge,
  },
  cline: {
    label: "Cline",
    steps: "Add this to cline_mcp_settings.json.",
    missingKey: PLACEHOLDER,
    config: (url, key) => file({ type: "streamableHttp", ...remote(url, key) }),
  },
};

export function setupFor(client: AgentClient, { url, apiKey }: SetupTarget): AgentSetup {
  const { label, steps, missingKey, config } = RECIPES[client];
  const origin = url.replace(/\/+$/, "");
  const ownSteps = steps.replace("{mcp}", () => `${origin}/mcp`);
  return {
    label,
    steps: apiKey || !missingKey ? ownSteps : `${ownSteps} ${missingKey.step}`,
    config: config(origin, apiKey || missingKey?.text || ""),
  };
}
