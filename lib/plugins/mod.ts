export { usersEnvironment } from "./environment.ts";
export { hookInterceptor } from "./hooks/hooks.ts";
export type { ServerState } from "./mcp/server.ts";
export { McpServers } from "./mcp/servers.ts";
export { signOut } from "./mcp/sign_in.ts";

/** The MCP client loads only when it is used. */
export const signInTo: typeof import("./mcp/login.ts").login = async (...given) =>
  (await import("./mcp/login.ts")).login(...given);
