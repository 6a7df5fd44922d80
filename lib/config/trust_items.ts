import { readText } from "../base/mod.ts";
import { modelsOf, readAgentFiles } from "./agent_files.ts";
import { trustedExtensions } from "./extensions.ts";
import { MCP_JSON, readMcpJson } from "./mcp_json.ts";
import { type Places, ruleFile } from "./places.ts";
import { trustedSettings } from "./settings.ts";

/** All that `terra trust` vouches for, by the name under which it is recorded. */
export function trustItems(places: Places): Map<string, string> {
  const items = new Map(["constitution.toml", "config.toml", "knowledge.md"].flatMap((name) => {
    const text = readText(ruleFile(places, name));
    return text === undefined
      ? []
      : [[name, name === "config.toml" ? trustedSettings(places, text) : text] as const];
  }));
  const others = {
    extensions: trustedExtensions(places),
    [MCP_JSON]: readMcpJson(places).content,
    agents: modelsOf(readAgentFiles(places).agents),
  };
  return new Map([...items, ...Object.entries(others).filter(([, content]) => content)]);
}
