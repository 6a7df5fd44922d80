import { join } from "node:path";
import * as z from "zod";
import { checked, invalid, messageOf, oneOf, readJson, readText, stat } from "../base/mod.ts";
import { realPath } from "./paths/real_path.ts";
import type { Places } from "./places.ts";
import { programFiles, withPrograms } from "./programs.ts";
import { mcpServer, type McpSettings } from "./settings_schema.ts";

export const MCP_JSON = ".mcp.json";

const values = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean()]).transform(String),
);

/** Other agents read the file too, so keys that only they know are passed over. */
const entry = z.object({
  type: oneOf(["stdio", "http", "streamable-http", "sse"]).optional(),
  command: z.string().optional(),
  args: z.array(z.coerce.string()).optional(),
  env: values.optional(),
  url: z.string().optional(),
  headers: values.optional(),
  oauth: z.object({ clientId: z.string(), callbackPort: z.int() }).partial().optional(),
  disabled: z.boolean().optional(),
});

const file = z.object({
  mcpServers: z.record(z.string(), z.unknown(), "expected the servers, by name"),
});

/**
 * Fills in `${VAR}` and `${VAR:-default}`. `onValue` hears of each value that came from the
 * environment.
 */
export const withVariables = (text: string, onValue?: (value: string) => void): string =>
  text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback = "") => {
    const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    if (value) onValue?.(value);
    return value || fallback;
  });

function serverFrom(
  { type, command, args, env, url, headers, oauth }: z.infer<typeof entry>,
  where: string,
) {
  return checked(mcpServer, {
    command: command && withVariables(command),
    args: args?.map((arg) => withVariables(arg)),
    url: url && withVariables(url),
    env,
    headers,
    sse: type === "sse" || undefined,
    client_id: oauth?.clientId,
    callback_port: oauth?.callbackPort,
  }, where);
}

export interface McpJson {
  servers: Record<string, McpSettings>;
  /**
   * What trust covers: the text, and the programs that it names. Empty if there is no such file.
   */
  content: string;
  /** Terra did not ask for this file, so a fault in it stops nothing else. */
  faults: string[];
}

export function readMcpJson({ workspace, unsafe }: Places): McpJson {
  const path = join(workspace, MCP_JSON);
  const found: McpJson = { servers: {}, content: "", faults: [] };
  if (unsafe || !stat(path)) return found;
  const noting = (read: () => void) => {
    try {
      read();
    } catch (error) {
      found.faults.push(messageOf(error));
    }
  };
  noting(() => {
    const isInside = realPath(path, "/").real.startsWith(`${workspace}/`);
    if (!isInside) throw invalid(`${MCP_JSON} is a link out of the workspace, so it is not read.`);
    for (
      const [name, given] of Object.entries(checked(file, readJson(path), MCP_JSON).mcpServers)
    ) {
      noting(() => {
        const where = `${MCP_JSON}, server ${name}`;
        const parsed = checked(entry, given, where);
        if (!parsed.disabled) found.servers[name] = serverFrom(parsed, where);
      });
    }
    found.content = withPrograms(
      readText(path) ?? "",
      programFiles({ hooks: [], mcp: found.servers }, workspace),
    );
  });
  return found;
}
