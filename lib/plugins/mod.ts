export { usersEnvironment } from "./environment.ts";
export { hookInterceptor } from "./hooks/hooks.ts";
export { NO_MCP_SERVER, serverRow, untrustedServer } from "./mcp/server.ts";
export { McpServers, signInTo } from "./mcp/servers.ts";
export { signOut } from "./mcp/sign_in.ts";
