import { NO_MCP_SERVER, serverRow, untrustedServer } from "../../plugins/mod.ts";
import type { SlashCommand } from "./command.ts";

export const mcpCommand: SlashCommand = {
  name: "mcp",
  help: "MCP servers and their state",
  local: true,
  async run({ mcp, rules }) {
    const states = [...await mcp.states(), ...rules.untrustedServers.map(untrustedServer)];
    return states.length > 0 ? { kind: "table", rows: states.map(serverRow) } : NO_MCP_SERVER;
  },
};
