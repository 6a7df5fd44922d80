export { hookInterceptor } from "./hooks/hooks.ts";
export { McpServers } from "./mcp/servers.ts";
